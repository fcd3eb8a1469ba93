foreach(model IN ITEMS cancel deque guard sleep)
    cawait_add_command_test(${model} TIER slow COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
                                                       "${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml")
endforeach()
