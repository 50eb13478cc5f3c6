"""Runs, their rows and their files, in SQL and in the data directory."""
