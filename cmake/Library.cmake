# The libraries. Each is compiled once and linked twice, as libNAME.a and libNAME.so.

# cawait_add_library(NAME SOURCES file... [LINK library...])
# Makes the targets NAME, NAME-shared and NAME-objects. Any but libcawait itself links libcawait.
function(cawait_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    add_library(${name}-objects OBJECT ${arg_SOURCES})
    set_target_properties(${name}-objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                     C_VISIBILITY_PRESET hidden)
    target_compile_definitions(${name}-objects PRIVATE _GNU_SOURCE)
    target_compile_options(${name}-objects PRIVATE -fno-semantic-interposition)
    target_include_directories(${name}-objects PRIVATE "${cawait_SOURCE_DIR}/src"
                                                       "${cawait_SOURCE_DIR}/include")
    target_link_libraries(${name}-objects PRIVATE ${arg_LINK})

    add_library(${name} STATIC $<TARGET_OBJECTS:${name}-objects>)
    add_library(${name}-shared SHARED $<TARGET_OBJECTS:${name}-objects>)
    set_target_properties(${name}-shared PROPERTIES VERSION ${cawait_VERSION}
                                                    SOVERSION ${cawait_VERSION_MAJOR})
    foreach(kind IN ITEMS "" -shared)
        add_library(cawait::${name}${kind} ALIAS ${name}${kind})
        set_target_properties(${name}${kind} PROPERTIES
            OUTPUT_NAME ${name}
            ARCHIVE_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}"
            LIBRARY_OUTPUT_DIRECTORY "${cawait_BINARY_DIR}")
        target_include_directories(${name}${kind} INTERFACE
                                   "$<BUILD_INTERFACE:${cawait_SOURCE_DIR}/include>")
        target_link_libraries(${name}${kind} PRIVATE ${arg_LINK})
        if(NOT name STREQUAL cawait)
            target_link_libraries(${name}${kind} PUBLIC cawait${kind})
        endif()
    endforeach()
    set_property(GLOBAL APPEND PROPERTY CAWAIT_LIBRARIES ${name} ${name}-shared)
endfunction()

# A file for one architecture or back end guards itself with #if, so every file is compiled.
set(patterns "")
foreach(layer IN ITEMS core fiber loop sched sync io)
    list(APPEND patterns src/${layer}/*.c src/${layer}/*.S)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

# What a program must link after libcawait.a.
set(CAWAIT_LINK_FLAGS -pthread -lm)
if(CAWAIT_URING)
    find_library(CAWAIT_URING_LIBRARY uring)
endif()
if(CAWAIT_URING AND CAWAIT_URING_LIBRARY)
    list(PREPEND CAWAIT_LINK_FLAGS -luring)
    add_compile_definitions(CO_HAVE_URING=1)
endif()

cawait_add_library(cawait SOURCES ${sources} LINK ${CAWAIT_LINK_FLAGS})
