# A switch changes stacks but not shadow stacks. A program may claim to support those only if all its
# objects do, so this one must not, whatever flags the rest of the library is built with.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(no_shadow_stack -fcf-protection=branch)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    set(no_shadow_stack -mbranch-protection=bti+pac-ret)
endif()
set_source_files_properties(switch.c DIRECTORY "${cawait_SOURCE_DIR}"
                            PROPERTIES COMPILE_OPTIONS "-fno-lto;${no_shadow_stack}")
