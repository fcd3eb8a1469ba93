include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h CAWAIT_GLIBC)
if(NOT CAWAIT_GLIBC OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    return()
endif()

cawait_add_library(cawait-hook LINK ${CMAKE_DL_LIBS}
                   SOURCES children.c connect.c files.c link.c locks.c more.c names.c poll.c queue.c
                           signals.c sleep.c sockets.c streak.c transfer.c wait.c watch.c
                           ../interpose/handlers.c)
# Fortified headers would define the very functions that we do.
target_compile_options(cawait-hook-objects PRIVATE -U_FORTIFY_SOURCE)
set_target_properties(cawait-hook-shared PROPERTIES INSTALL_RPATH "$ORIGIN")
# A sanitizer calls sigaction while it starts, before it can run instrumented code.
set_source_files_properties(../interpose/handlers.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
