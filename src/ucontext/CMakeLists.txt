# Only shared, so that it also sees the signal calls of other libraries. It needs no libcawait.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h CAWAIT_GLIBC)
if(NOT CAWAIT_GLIBC OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    return()
endif()

add_library(cawait-ucontext SHARED context.c mask.c x86_64.S aarch64.S ../interpose/handlers.c)
add_library(cawait::cawait-ucontext ALIAS cawait-ucontext)
target_compile_definitions(cawait-ucontext PRIVATE _GNU_SOURCE)
# No sanitizers: it is preloaded into programs that have none.
target_compile_options(cawait-ucontext PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all -fexceptions
                                               -Wno-deprecated-declarations)
target_link_options(cawait-ucontext PRIVATE -fno-sanitize=all)
target_include_directories(cawait-ucontext PRIVATE "${cawait_SOURCE_DIR}/src")
target_link_libraries(cawait-ucontext PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(cawait-ucontext PROPERTIES C_VISIBILITY_PRESET hidden
                      VERSION ${cawait_VERSION} SOVERSION ${cawait_VERSION_MAJOR}.${cawait_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}")
set_property(GLOBAL APPEND PROPERTY CAWAIT_LIBRARIES cawait-ucontext)
