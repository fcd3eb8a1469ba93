# One line a benchmark program; docs/contributing.md has the details.
cawait_add_bench(fiber PLAIN)
cawait_add_bench(fiber_jobs PLAIN)
if(TARGET cawait-ucontext)
    cawait_add_bench(ucontext PLAIN LINK cawait-ucontext)
endif()
cawait_add_bench(await)
cawait_add_bench(generator)
cawait_add_bench(parser)
