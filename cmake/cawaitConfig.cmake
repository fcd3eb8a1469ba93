# Read by find_package(cawait). Gives the cawait:: targets and cawait_enable.

include("${CMAKE_CURRENT_LIST_DIR}/cawaitTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Enable.cmake")

# Only a program that links cawait::cawait-tls needs to have found it.
if(TARGET cawait::cawait-tls)
    find_package(OpenSSL QUIET)
endif()

# A package that was cross-compiled has no command, so the host's is used.
if(TARGET cawait::command AND NOT CMAKE_CROSSCOMPILING)
    get_target_property(cawait_COMMAND cawait::command LOCATION)
else()
    find_program(CAWAIT_HOST_COMMAND cawait NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    set(cawait_COMMAND "${CAWAIT_HOST_COMMAND}")
endif()
set_property(GLOBAL PROPERTY CAWAIT_COMMAND "${cawait_COMMAND}")
