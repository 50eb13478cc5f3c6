"""Jobs: their kinds, the child process that runs one, and who starts it."""
