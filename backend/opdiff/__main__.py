"""`python -m opdiff`."""

from opdiff.cli.main import main

main()
