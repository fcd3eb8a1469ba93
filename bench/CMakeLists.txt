# One line a benchmark program; docs/contributing.md has the details.
