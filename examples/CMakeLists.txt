# One line an example; docs/contributing.md has the details.
