if(NOT TARGET cawait-hook OR CMAKE_CROSSCOMPILING)
    return()
endif()

# ThreadSanitizer passes by the shared library's condition variables.
if(CAWAIT_SANITIZE MATCHES thread)
    set(form LINK cawait-hook)
else()
    set(form SHARED LINK cawait-hook-shared)
endif()
cawait_add_test(table PLAIN BACKENDS ${form} 
                SOURCES table.c table_sockets.c table_signals.c table_others.c)
cawait_add_test(fibers PLAIN BACKENDS LINK cawait-hook)
cawait_add_test(signals PLAIN BACKENDS LINK cawait-hook)
cawait_add_test(locks PLAIN LINK cawait-hook)

if(NOT CAWAIT_SANITIZE)
    cawait_add_command_test(linking NEEDS cawait-command cawait-hook cawait-hook-shared
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/linking.py")
    cawait_add_command_test(clients BACKENDS TIER slow NEEDS cawait-command cawait-hook-shared
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/clients.py")
endif()
