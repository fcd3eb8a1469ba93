# When cross-compiling, the command must run on the host: use the one given, or build one there.

set(CAWAIT_HOST_COMMAND "" CACHE FILEPATH "A cawait command of this version, built for the host")
set(CAWAIT_HOST_C_COMPILER cc CACHE STRING "The compiler that builds one otherwise")

if(CAWAIT_HOST_COMMAND)
    add_custom_target(cawait-command)
    set_property(GLOBAL PROPERTY CAWAIT_COMMAND "${CAWAIT_HOST_COMMAND}")
    return()
endif()

include(ExternalProject)
ExternalProject_Add(cawait-command
    SOURCE_DIR "${cawait_SOURCE_DIR}"
    BINARY_DIR "${cawait_BINARY_DIR}/host"
    # The empty settings keep out those that the environment holds for the target.
    CMAKE_ARGS -DCMAKE_C_COMPILER=${CAWAIT_HOST_C_COMPILER} -DCAWAIT_DEVELOP=OFF
               -DCMAKE_TOOLCHAIN_FILE= -DCMAKE_C_FLAGS= -DCMAKE_EXE_LINKER_FLAGS=
    BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target cawait-command
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS "${cawait_BINARY_DIR}/host/cawait"
    INSTALL_COMMAND ""
    EXCLUDE_FROM_ALL ON)
set_property(GLOBAL PROPERTY CAWAIT_COMMAND "${cawait_BINARY_DIR}/host/cawait")
