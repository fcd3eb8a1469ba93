# The libraries. Each is compiled once and linked twice, as libNAME.a and libNAME.so.

# cawait_add_library(NAME SOURCES file... [LINK library...])
# Makes the targets NAME, NAME-shared and NAME-objects. Any but libcawait itself links libcawait.
function(cawait_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    add_library(${name}-objects OBJECT ${arg_SOURCES})
    target_compile_definitions(${name}-objects PRIVATE _GNU_SOURCE)
    target_include_directories(${name}-objects PRIVATE "${cawait_SOURCE_DIR}/src"
                                                       "${cawait_SOURCE_DIR}/include")
    target_compile_options(${name}-objects PRIVATE ${CAWAIT_COMPILE_FLAGS})
    target_link_libraries(${name}-objects PRIVATE ${arg_LINK})
    cawait_link_library(${name} "" STATIC ${arg_LINK})

    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
        set_target_properties(${name}-objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                         C_VISIBILITY_PRESET hidden)
        target_compile_options(${name}-objects PRIVATE -fno-semantic-interposition)
        cawait_link_library(${name} -shared SHARED ${arg_LINK})
    elseif(CMAKE_SYSTEM_NAME STREQUAL Generic)
        target_compile_options(${name}-objects PRIVATE -ffreestanding)
    endif()
endfunction()

function(cawait_link_library name suffix kind)
    set(target ${name}${suffix})
    add_library(${target} ${kind} $<TARGET_OBJECTS:${name}-objects>)
    add_library(cawait::${target} ALIAS ${target})
    # Until 1.0 a minor version may change the ABI, so the soname includes it.
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name}
        VERSION ${cawait_VERSION}
        SOVERSION ${cawait_VERSION_MAJOR}.${cawait_VERSION_MINOR}
        ARCHIVE_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}"
        LIBRARY_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}")
    target_include_directories(${target} INTERFACE
                               "$<BUILD_INTERFACE:${cawait_SOURCE_DIR}/include>")
    target_compile_options(${target} INTERFACE ${CAWAIT_COMPILE_FLAGS})
    target_link_libraries(${target} PRIVATE ${ARGN})
    if(NOT name STREQUAL cawait)
        target_link_libraries(${target} PUBLIC cawait${suffix})
        set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN)
    endif()
    set_property(GLOBAL APPEND PROPERTY CAWAIT_LIBRARIES ${target})
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(layers core fiber loop sched sync io)
    set(CAWAIT_LINK_FLAGS -pthread -lm) # what a program must link after libcawait.a
    # Without this a huge stack frame can step over a fiber's guard.
    if(CMAKE_C_COMPILER_ID STREQUAL GNU OR CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        set(CAWAIT_COMPILE_FLAGS -fstack-clash-protection)
    endif()
elseif(WIN32)
    set(layers core fiber)
else()
    set(layers core)
endif()

# A file for one architecture or back end guards itself with #if, so every file is compiled.
list(TRANSFORM layers REPLACE ".+" "src/\\0/*.[cS]" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
if(CMAKE_SYSTEM_NAME STREQUAL Generic)
    list(FILTER sources EXCLUDE REGEX "/hosted[^/]*$")
endif()

if(CAWAIT_URING AND loop IN_LIST layers)
    find_library(CAWAIT_URING_LIBRARY uring)
    if(CAWAIT_URING_LIBRARY)
        list(PREPEND CAWAIT_LINK_FLAGS -luring)
        add_compile_definitions(CO_HAVE_URING=1)
    endif()
endif()

# A debugger steps over what has no debug information, and so stays in the user's coroutine.
set_source_files_properties(src/core/outlined.c PROPERTIES COMPILE_OPTIONS -g0)

set(gdb_script "${cawait_SOURCE_DIR}/share/cawait-gdb.py")
set_source_files_properties(src/sched/report.c PROPERTIES OBJECT_DEPENDS "${gdb_script}"
                            COMPILE_DEFINITIONS "CO_GDB_SCRIPT=\"${gdb_script}\"")

cawait_add_library(cawait SOURCES ${sources} LINK ${CAWAIT_LINK_FLAGS})

# cawait::runtime is the form of libcawait that leaves a process with just one, as the command
# chooses it. A shared library gets libcawait.so. A program takes the whole archive and exports it,
# which overrides any libcawait.so that is loaded.
add_library(cawait-runtime INTERFACE)
add_library(cawait::runtime ALIAS cawait-runtime)
set_target_properties(cawait-runtime PROPERTIES EXPORT_NAME runtime)
if(TARGET cawait-shared)
    set(in_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    set(whole "-Wl,--whole-archive \"$<TARGET_FILE:cawait::cawait>\" -Wl,--no-whole-archive")
    target_link_libraries(cawait-runtime INTERFACE
                          "$<IF:${in_program},cawait::cawait,cawait::cawait-shared>")
    target_link_options(cawait-runtime INTERFACE
                        "$<${in_program}:SHELL:${whole} -Wl,--export-dynamic-symbol=co_*>")
else()
    target_link_libraries(cawait-runtime INTERFACE cawait)
endif()
