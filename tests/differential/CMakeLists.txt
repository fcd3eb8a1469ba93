set(csmith python3 "${CMAKE_CURRENT_SOURCE_DIR}/csmith.py")
set(zlib python3 "${CMAKE_CURRENT_SOURCE_DIR}/zlib_examples.py")

cawait_add_command_test(csmith TIER slow NEEDS cawait-command COMMAND ${csmith} 1 16)
cawait_add_command_test(zlib TIER slow NEEDS cawait-command COMMAND ${zlib} 1 1)

# In ranges, so that they share the cores and one can be run again with `ctest -R`.
# About one seed in seven runs too long to judge.
foreach(first RANGE 1 2600 200)
    math(EXPR last "${first} + 199")
    cawait_add_command_test(csmith-${first}-${last} TIER soak NEEDS cawait-command
                            COMMAND ${csmith} ${first} ${last})
endforeach()
cawait_add_command_test(zlib-1-16 TIER soak NEEDS cawait-command COMMAND ${zlib} 1 16)
