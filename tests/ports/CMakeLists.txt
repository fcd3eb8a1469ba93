foreach(loop IN ITEMS libuv glib)
    if(NOT TARGET example-${loop})
        continue()
    endif()
    cawait_add_command_test(${loop} TIER slow NEEDS example-${loop}
        COMMAND python3 -m prints "${CMAKE_CURRENT_SOURCE_DIR}/${loop}.out"
                "${cawait_BINARY_DIR}/examples/${loop}")
    string(TOUPPER ${loop} package)
    cawait_add_test(in-${loop} TIER slow BACKENDS SOURCES hosts/guest.c hosts/${loop}.c
                    LINK PkgConfig::${package})
endforeach()

if(NOT CAWAIT_SANITIZE)
    foreach(port IN ITEMS aarch64 riscv64 musl mingw64 cortex-m3)
        cawait_add_command_test(${port} TIER slow NEEDS cawait-command
                                COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/ports.py" ${port})
    endforeach()
endif()
