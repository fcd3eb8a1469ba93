set(examples generator lazy_task timer_awaiter round_robin thread_hop)
list(TRANSFORM examples PREPEND example-)
cawait_add_command_test(language NEEDS ${examples}
                        COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/language.py")
