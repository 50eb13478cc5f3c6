"""A coverage-guided fuzzer for the files that opdiff reads."""
