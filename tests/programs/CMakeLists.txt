function(add_script name script)
    cawait_add_command_test(${name} NEEDS cawait-command ${libraries}
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
endfunction()
get_property(libraries GLOBAL PROPERTY CAWAIT_LIBRARIES)

add_script(manual manual.py "${CMAKE_C_COMPILER}")
cawait_add_command_test(links COMMAND python3 -m links)

# A sanitized library links only with the compiler and sanitizers that built it.
if(CAWAIT_SANITIZE)
    add_script(cases cases.py "${CMAKE_C_COMPILER}" -O1)
    return()
endif()
foreach(compiler IN ITEMS gcc clang)
    add_script(cases.${compiler}.O0 cases.py ${compiler} -O0)
    add_script(cases.${compiler}.O2 cases.py ${compiler} -O2)
    add_script(cases.${compiler}.sanitized cases.py ${compiler} -O1 -fsanitize=address,undefined
               -fno-sanitize-recover=all)
endforeach()
