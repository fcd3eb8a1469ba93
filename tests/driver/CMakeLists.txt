get_property(libraries GLOBAL PROPERTY CAWAIT_LIBRARIES)
foreach(name IN ITEMS arguments commands diagnostics linking sources)
    cawait_add_command_test(${name} NEEDS cawait-command ${libraries}
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/${name}.py")
endforeach()

foreach(name IN ITEMS build_systems toolchains)
    cawait_add_command_test(${name} TIER slow NEEDS cawait-command
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/${name}.py")
endforeach()

# The same promises, kept with clang.
foreach(compiler IN ITEMS clang clang-19)
    foreach(name IN ITEMS arguments diagnostics sources)
        if(NOT CAWAIT_SANITIZE AND NOT (name STREQUAL arguments AND compiler STREQUAL clang-19))
            cawait_add_command_test(${name}.${compiler} TIER slow NEEDS cawait-command
                COMMAND env "TEST_CC=${compiler}" python3 "${CMAKE_CURRENT_SOURCE_DIR}/${name}.py")
        endif()
    endforeach()
endforeach()
