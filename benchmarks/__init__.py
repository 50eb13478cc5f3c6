"""Speed, scale and endurance. `make bench` runs it; docs/performance.md has the results."""
