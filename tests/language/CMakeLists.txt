set(programs expressions statements declarations defers sequences awaiters corners recursion)
foreach(program IN LISTS programs)
    cawait_add_test(${program})
endforeach()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
cawait_add_command_test(diagnostics NEEDS cawait-command COMMAND python3 "${here}/diagnostics.py")
cawait_add_command_test(matrix TIER slow NEEDS cawait-command test-support
                        COMMAND python3 "${here}/matrix.py" ${programs})
cawait_add_command_test(twins TIER slow NEEDS cawait-command COMMAND python3 "${here}/twins.py" 1 6)
cawait_add_command_test(many-twins TIER soak NEEDS cawait-command
                        COMMAND python3 "${here}/twins.py" 100 300)
cawait_add_command_test(files TIER slow NEEDS cawait-command COMMAND python3 "${here}/files.py")
