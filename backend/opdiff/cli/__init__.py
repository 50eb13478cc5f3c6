"""The command line. Each command imports what it needs, since imports dominate start-up."""
