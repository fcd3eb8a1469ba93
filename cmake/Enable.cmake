# cawait_enable(TARGET [SHARED])
# Translates the target's C files and links it with libcawait. A program gets a static copy unless
# SHARED is given; a shared library gets the shared one.
function(cawait_enable target)
    cmake_parse_arguments(PARSE_ARGV 1 arg SHARED "" "")
    get_property(command GLOBAL PROPERTY CAWAIT_COMMAND)
    if(TARGET cawait-command)
        add_dependencies(${target} cawait-command)
    endif()

    # A launcher that is there already, such as ccache, goes on to see the translated code.
    get_property(launcher TARGET ${target} PROPERTY C_COMPILER_LAUNCHER)
    set_property(TARGET ${target} PROPERTY C_COMPILER_LAUNCHER "${command}" ${launcher})

    # target_link_libraries would bind the caller to one of its two signatures.
    set(library cawait::runtime)
    if(arg_SHARED)
        set(library cawait::cawait-shared)
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${library})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${library})

    # A new translator means new objects.
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.c$")
    set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS "${command}")
endfunction()
