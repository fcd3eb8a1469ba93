if(CAWAIT_SANITIZE OR NOT CAWAIT_INSTALL)
    return()
endif()

get_property(libraries GLOBAL PROPERTY CAWAIT_LIBRARIES)
foreach(way IN ITEMS Installed Packaged Subproject)
    cawait_add_command_test(${way} TIER slow NEEDS cawait-command ${libraries} examples
                            COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/install.py" ${way})
endforeach()
