# The cawait command: the driver and the translator.

file(GLOB sources CONFIGURE_DEPENDS src/driver/*.c src/translate/*.c)
add_executable(cawait-command ${sources})
add_executable(cawait::command ALIAS cawait-command)
set_target_properties(cawait-command PROPERTIES OUTPUT_NAME cawait
                                                RUNTIME_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}")
target_include_directories(cawait-command PRIVATE src)
target_link_libraries(cawait-command PRIVATE -pthread)
if(CAWAIT_SANITIZE MATCHES thread) # which has nothing to find here, and cannot follow a deep parse
    target_compile_options(cawait-command PRIVATE -fno-sanitize=thread)
    target_link_options(cawait-command PRIVATE -fno-sanitize=thread)
endif()
set_property(GLOBAL PROPERTY CAWAIT_COMMAND "${cawait_BINARY_DIR}/cawait")

# The command finds the libraries from its own place, so both trees can be moved. It keeps a folder
# beside them, with links to our headers alone: naming a whole prefix's include folder would put its
# other headers before the compiler's own.
set(private cawait.d)
file(MAKE_DIRECTORY "${cawait_BINARY_DIR}/${private}")
file(CREATE_LINK "${cawait_SOURCE_DIR}/include" "${cawait_BINARY_DIR}/include" SYMBOLIC)
file(CREATE_LINK ../include "${cawait_BINARY_DIR}/${private}/include" SYMBOLIC)

# The runtime as one object, which a program takes whole. src/driver/link.c says why.
add_custom_command(OUTPUT cawait-whole.o DEPENDS cawait VERBATIM COMMENT ""
    COMMAND "${CMAKE_C_COMPILER}" -r -nostdlib -o cawait-whole.o
            -Wl,--whole-archive $<TARGET_FILE:cawait> -Wl,--no-whole-archive)
add_library(cawait-whole STATIC cawait-whole.o)
set_target_properties(cawait-whole PROPERTIES LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}/${private}")
add_dependencies(cawait-command cawait-whole cawait-shared)

execute_process(COMMAND "${CMAKE_C_COMPILER}" -dumpmachine OUTPUT_VARIABLE target
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
list(JOIN CAWAIT_LINK_FLAGS " " link_flags)
string(REPLACE " -lm" "" link_flags "${link_flags}") # it would mislead a configure script
if(-luring IN_LIST CAWAIT_LINK_FLAGS)
    # For a native compiler with a sysroot of its own. Behind -Wl, the folder is searched last.
    cmake_path(GET CAWAIT_URING_LIBRARY PARENT_PATH folder)
    string(APPEND link_flags " -Wl,-L${folder}")
endif()
target_compile_definitions(cawait-command PRIVATE
    _GNU_SOURCE
    CAWAIT_VERSION="${cawait_VERSION}"
    CAWAIT_TARGET="${target}"
    CAWAIT_BIN_TO_LIB="${to_library}"
    CAWAIT_PRIVATE_NAME="${private}"
    CAWAIT_LINK_FLAGS="${link_flags}")
