find_package(OpenSSL QUIET)
set(fail_allocations -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc)

# Forbidding a system call needs the kernel's headers, which musl-gcc does not see.
if(NOT CMAKE_CROSSCOMPILING)
    set(native_only fallback.c)
endif()
cawait_add_test(io BACKENDS
    SOURCES fixture.c streams.c reader.c net.c names.c files.c foreign.c processes.c ${native_only}
            threads.c modes.c lobby.c
    LINK -Wl,--wrap=getaddrinfo,--wrap=freeaddrinfo,--wrap=fsync)
cawait_add_test(sweep BACKENDS SOURCES fixture.c disturb.c sweep.c LINK ${fail_allocations})

if(TARGET cawait-tls)
    cawait_add_test(tls BACKENDS SOURCES fixture.c disturb.c tls.c
                    LINK cawait-tls OpenSSL::SSL ${fail_allocations})
endif()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(examples example-echo example-http example-proxy example-chat example-copy example-fetch)
cawait_add_command_test(examples BACKENDS NEEDS ${examples} COMMAND python3 "${here}/examples.py")
cawait_add_command_test(churn BACKENDS TIER soak NEEDS example-echo example-http
                        COMMAND python3 "${here}/churn.py")
if(TARGET cawait-tls)
    cawait_add_program(test-io-https SOURCES https.c LINK cawait-tls)
    cawait_add_command_test(peers BACKENDS TIER slow NEEDS ${examples} test-io-https
                            COMMAND python3 "${here}/peers.py" $<TARGET_FILE:test-io-https>)
endif()
cawait_add_command_test(long-sweep BACKENDS TIER soak NEEDS test-io-sweep
                        COMMAND env CAWAIT_SCALE=100 $<TARGET_FILE:test-io-sweep>)
