# One line a benchmark program; docs/contributing.md has the details.
cawait_add_bench(fiber PLAIN)
