set(headers python3 "${CMAKE_CURRENT_SOURCE_DIR}/headers.py")
foreach(compiler IN ITEMS gcc clang clang-19 newest-gcc)
    cawait_add_command_test(headers.${compiler} TIER slow NEEDS cawait-command
                            COMMAND ${headers} ${compiler})
endforeach()

set(fuzz python3 "${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py")
cawait_add_command_test(fuzz TIER slow NEEDS cawait-command COMMAND ${fuzz} -seed=1 -runs=1500)
cawait_add_command_test(fuzz-long TIER soak NEEDS cawait-command
                        COMMAND ${fuzz} -max_total_time=600)
