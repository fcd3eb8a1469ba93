cawait_add_test(switch PLAIN)
cawait_add_test(iterators PLAIN)
cawait_add_test(stacks PLAIN)
cawait_add_test(jobs)

function(add_script name)
    cawait_add_command_test(${name} ${ARGN}
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/${name}.py")
endfunction()

if(TARGET cawait-ucontext AND NOT CAWAIT_SANITIZE)
    add_script(examples NEEDS example-fiber_pipeline example-fiber_walk example-ucontext_pipeline
                              cawait-ucontext)
    add_script(tools)
    add_script(builds TIER slow)
endif()
