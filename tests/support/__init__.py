"""Real parts for tests: a server, its databases, the command line."""
