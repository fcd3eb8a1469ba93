# The cawait command: the driver and the translator.

file(GLOB driver CONFIGURE_DEPENDS src/driver/*.c)
file(GLOB translator CONFIGURE_DEPENDS src/translate/*.c)
if(NOT driver OR NOT translator)
    return()
endif()

add_executable(cawait-command ${driver} ${translator})
add_executable(cawait::command ALIAS cawait-command)
set_target_properties(cawait-command PROPERTIES OUTPUT_NAME cawait
                                                RUNTIME_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}")
target_include_directories(cawait-command PRIVATE src)
target_link_libraries(cawait-command PRIVATE -pthread)
add_dependencies(cawait-command cawait)
set_property(GLOBAL PROPERTY CAWAIT_COMMAND "${cawait_BINARY_DIR}/cawait")

# The command finds the headers and the library from its own place, so both trees can be moved. In
# the build tree they are beside it; installed, they are at these relative paths.
file(CREATE_LINK "${cawait_SOURCE_DIR}/include" "${cawait_BINARY_DIR}/include" SYMBOLIC)
file(RELATIVE_PATH to_include "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
list(JOIN CAWAIT_LINK_FLAGS " " link_flags)
target_compile_definitions(cawait-command PRIVATE
    _GNU_SOURCE
    CAWAIT_VERSION="${cawait_VERSION}"
    CAWAIT_BIN_TO_INCLUDE="${to_include}"
    CAWAIT_BIN_TO_LIB="${to_library}"
    CAWAIT_LINK_FLAGS="${link_flags}")
