# Registers tests with CTest. docs/contributing.md shows how to use these functions.
#
# A test has two labels, its tier (quick, slow or soak) and its folder. The target tests-TIER builds
# what a tier needs, and tests-TIER-FOLDER one folder's share of it.

set(CAWAIT_TIERS quick slow soak)
foreach(tier IN LISTS CAWAIT_TIERS)
    add_custom_target(tests-${tier})
endforeach()

# cawait_add_command_test(NAME [BACKENDS] [TIER tier] [NEEDS target...] COMMAND word...)
# A test that passes by exiting with 0, or reports a skip with 77. BACKENDS runs it on each,
# and with none forced, since a loop then changes from one to the other as it gets busy.
function(cawait_add_command_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg BACKENDS TIER "NEEDS;COMMAND")
    if(NOT arg_TIER)
        set(arg_TIER quick)
    endif()

    # A test that is one of our own programs can run on any target; a script cannot.
    list(GET arg_COMMAND 0 program)
    if(CMAKE_CROSSCOMPILING AND NOT TARGET ${program})
        return()
    endif()

    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    if(NOT TARGET tests-${arg_TIER}-${folder})
        add_custom_target(tests-${arg_TIER}-${folder})
        add_dependencies(tests-${arg_TIER} tests-${arg_TIER}-${folder})
    endif()
    add_dependencies(tests-${arg_TIER}-${folder} cawait ${arg_NEEDS})

    if(arg_BACKENDS)
        foreach(backend IN ITEMS uring epoll)
            cawait_register_test(${folder}.${name}.${backend} CAWAIT_BACKEND=${backend})
        endforeach()
        if(NOT arg_TIER STREQUAL soak)
            cawait_register_test(${folder}.${name}.default CAWAIT_BACKEND=)
        endif()
    else()
        cawait_register_test(${folder}.${name})
    endif()
endfunction()

# The rest of the function above, whose variables it reads. More arguments go in the environment.
function(cawait_register_test test)
    get_property(command GLOBAL PROPERTY CAWAIT_COMMAND)
    list(JOIN CAWAIT_SANITIZE_FLAGS " " flags)
    set(environment "CAWAIT=${command}" "CAWAIT_SOURCE=${cawait_SOURCE_DIR}"
                    "CAWAIT_BUILD=${cawait_BINARY_DIR}" "CAWAIT_TEST_CFLAGS=${flags}"
                    "PYTHONPATH=${cawait_SOURCE_DIR}/tests/support" PYTHONDONTWRITEBYTECODE=1
                    ${ARGN})
    if(CAWAIT_SANITIZE)
        # A program overrides libcawait.so with its own copy on purpose; level 1 allows equal twins.
        list(APPEND environment ASAN_OPTIONS=detect_odr_violation=1)
    endif()
    if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu)
        list(APPEND environment CAWAIT_TEST_EMULATED=1)
    endif()
    add_test(NAME ${test} COMMAND ${arg_COMMAND})
    set_tests_properties(${test} PROPERTIES LABELS "${arg_TIER};${folder}" SKIP_RETURN_CODE 77
                                            ENVIRONMENT "${environment}")
endfunction()

# cawait_add_test(NAME [PLAIN] [SHARED] [BACKENDS] [TIER tier] [SOURCES file...] [LINK library...])
# A program of tests written with tests/support/test.h, from NAME.c unless SOURCES is given.
function(cawait_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "PLAIN;SHARED;BACKENDS" TIER "SOURCES;LINK")
    if(NOT arg_SOURCES)
        set(arg_SOURCES ${name}.c)
    endif()
    if(NOT arg_TIER)
        set(arg_TIER quick)
    endif()
    foreach(flag IN ITEMS PLAIN SHARED BACKENDS)
        if(arg_${flag})
            set(${flag} ${flag})
        endif()
    endforeach()

    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    set(target test-${folder}-${name})
    cawait_add_program(${target} ${PLAIN} ${SHARED} SOURCES ${arg_SOURCES}
                       LINK test-support ${arg_LINK})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    cawait_add_command_test(${name} ${BACKENDS} TIER ${arg_TIER} NEEDS ${target}
                            COMMAND ${target})
endfunction()
