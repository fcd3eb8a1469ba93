file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(selftest|run_.*)\\.c$")
add_library(test-support STATIC EXCLUDE_FROM_ALL ${sources})
target_compile_definitions(test-support PUBLIC _GNU_SOURCE)
target_include_directories(test-support PUBLIC . "${cawait_SOURCE_DIR}/include"
                                               "${cawait_SOURCE_DIR}/src")

find_package(PkgConfig)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(CHECK IMPORTED_TARGET check)
endif()
if(CHECK_FOUND)
    target_sources(test-support PRIVATE run_check.c)
    target_link_libraries(test-support PRIVATE PkgConfig::CHECK)
else()
    target_sources(test-support PRIVATE run_plain.c)
endif()

cawait_add_program(test-support-selftest PLAIN SOURCES selftest.c LINK test-support)
cawait_add_command_test(harness NEEDS test-support-selftest
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/selftest.py" $<TARGET_FILE:test-support-selftest>)
