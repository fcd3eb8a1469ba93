# The project's own programs. docs/contributing.md shows how to use these functions.

# cawait_add_program(TARGET [PLAIN] [SHARED] SOURCES file... [LINK library...])
# A program that is built only when something asks for it. PLAIN needs no translator.
function(cawait_add_program target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "PLAIN;SHARED" "" "SOURCES;LINK")
    add_executable(${target} EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE ${arg_LINK})
    if(arg_PLAIN)
        target_link_libraries(${target} PRIVATE cawait$<$<BOOL:${arg_SHARED}>:-shared>)
    elseif(arg_SHARED)
        cawait_enable(${target} SHARED)
    else()
        cawait_enable(${target})
    endif()
endfunction()

# cawait_add_example(NAME [PLAIN] [SOURCES file...] [LINK library...])
# Builds NAME.c, and any more sources, as build/examples/NAME.
add_custom_target(examples ALL)
function(cawait_add_example name)
    cawait_add_program(example-${name} ${ARGN} SOURCES ${name}.c)
    set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name})
    add_dependencies(examples example-${name})
endfunction()

# cawait_add_bench(NAME [PLAIN] [SHARED] [SOURCES file...] [LINK library...])
# Builds NAME.c, and any more sources, as build/bench/NAME.
add_custom_target(benchmarks)
function(cawait_add_bench name)
    cawait_add_program(bench-${name} ${ARGN} SOURCES ${name}.c)
    set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
    target_compile_definitions(bench-${name} PRIVATE _GNU_SOURCE)
    target_include_directories(bench-${name} PRIVATE "${cawait_SOURCE_DIR}/bench/peers")
    add_dependencies(benchmarks bench-${name})
endfunction()
