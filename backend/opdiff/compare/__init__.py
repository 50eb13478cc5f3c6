"""Comparison of two digests: alignment, noise, causes, gates and tables."""
