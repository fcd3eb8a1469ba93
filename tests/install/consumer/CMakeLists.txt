# A user's project. WAY says how it gets cawait, and FROM where.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(WAY STREQUAL find_package)
    find_package(cawait 0.2 REQUIRED)
elseif(WAY STREQUAL FetchContent)
    include(FetchContent)
    FetchContent_Declare(cawait GIT_REPOSITORY "${FROM}" GIT_TAG main)
    FetchContent_MakeAvailable(cawait)
else()
    add_subdirectory("${FROM}" cawait)
endif()

add_library(doubler STATIC doubler.c)
cawait_enable(doubler)

add_executable(hello hello.c)
cawait_enable(hello)
target_link_libraries(hello doubler)

add_executable(hello-shared hello.c doubler.c)
cawait_enable(hello-shared SHARED)

# It has no keywords, so it needs no translator, and gets the headers through the library.
add_executable(caller caller.c)
target_link_libraries(caller PRIVATE doubler)

# A program and its shared library must end up with one runtime between them.
add_library(doubler-shared SHARED doubler.c)
cawait_enable(doubler-shared)
add_executable(hello-split hello.c)
cawait_enable(hello-split)
target_link_libraries(hello-split PRIVATE doubler-shared)
