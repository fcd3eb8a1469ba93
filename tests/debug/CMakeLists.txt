cawait_add_test(dump)

cawait_add_program(test-debug-traced SOURCES traced.c)
cawait_add_command_test(trace NEEDS test-debug-traced
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/tracing.py" $<TARGET_FILE:test-debug-traced>)

foreach(script IN ITEMS debugger tools)
    foreach(tier IN ITEMS quick slow)
        cawait_add_command_test(${script}-${tier} TIER ${tier} NEEDS cawait-command
                                COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" ${tier})
    endforeach()
endforeach()
