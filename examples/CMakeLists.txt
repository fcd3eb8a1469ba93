# One line an example; docs/contributing.md has the details.
cawait_add_example(fiber_pipeline PLAIN)
cawait_add_example(fiber_walk PLAIN)
if(TARGET cawait-ucontext)
    cawait_add_example(ucontext_pipeline PLAIN)
endif()
