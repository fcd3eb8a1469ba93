if(NOT CAWAIT_SANITIZE)
    cawait_add_command_test(clangd TIER slow
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/clangd.py")
endif()
