cawait_add_test(guard PLAIN)
cawait_add_test(channel BACKENDS)
cawait_add_test(select)
cawait_add_test(locks BACKENDS)
cawait_add_test(events)
cawait_add_test(sweep)
cawait_add_test(threads)
cawait_add_command_test(untranslated COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/untranslated.py"
                        NEEDS cawait-command)

# One thread gives ThreadSanitizer nothing to find, and it is thirty times slower.
if(CAWAIT_SANITIZE MATCHES thread)
    target_compile_definitions(test-sync-locks PRIVATE WAITERS=10000)
    target_compile_definitions(test-sync-sweep PRIVATE SEEDS=1)
endif()

cawait_add_test(long_sweep TIER soak SOURCES sweep.c)
cawait_add_test(long_threads TIER soak SOURCES threads.c)
if(TARGET test-sync-long_sweep)
    target_compile_definitions(test-sync-long_sweep PRIVATE SEEDS=1000)
    target_compile_definitions(test-sync-long_threads PRIVATE ROUNDS=50000)
endif()
