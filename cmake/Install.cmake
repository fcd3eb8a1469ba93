# `cmake --install` and CPack. Nothing installed holds the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cawait")

# Fills `staged`, in the build tree, with links that lead to the headers once it is at `installed`.
function(cawait_link_headers installed staged)
    file(RELATIVE_PATH to_include "${installed}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    file(MAKE_DIRECTORY "${cawait_BINARY_DIR}/${staged}")
    foreach(name IN ITEMS cawait cawait.h)
        file(CREATE_LINK "${to_include}/${name}" "${cawait_BINARY_DIR}/${staged}/${name}" SYMBOLIC)
    endforeach()
endfunction()

get_property(libraries GLOBAL PROPERTY CAWAIT_LIBRARIES)
install(TARGETS ${libraries} cawait-runtime EXPORT cawait
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES share/cawait-gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/cawait")

if(TARGET cawait::command)
    set_target_properties(cawait-command PROPERTIES EXPORT_NAME command)
    install(TARGETS cawait-command EXPORT cawait)
    install(TARGETS cawait-whole DESTINATION "${CMAKE_INSTALL_LIBDIR}/cawait.d")
    cawait_link_headers("${CMAKE_INSTALL_FULL_LIBDIR}/cawait.d/include" package/include)
    install(DIRECTORY "${cawait_BINARY_DIR}/package/include"
            DESTINATION "${CMAKE_INSTALL_LIBDIR}/cawait.d")
    install(FILES docs/cawait.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
    include(cmake/Manual.cmake)
    install(FILES .clangd .clang-format DESTINATION "${CMAKE_INSTALL_DATADIR}/cawait")
endif()

install(EXPORT cawait NAMESPACE cawait:: FILE cawaitTargets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(package/cawaitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/Enable.cmake cmake/cawaitConfig.cmake
              "${cawait_BINARY_DIR}/package/cawaitConfigVersion.cmake"
        DESTINATION "${package_folder}")

foreach(folder IN ITEMS BINDIR INCLUDEDIR)
    file(RELATIVE_PATH to_${folder} "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
                                    "${CMAKE_INSTALL_FULL_${folder}}")
endforeach()
list(JOIN CAWAIT_LINK_FLAGS " " link_flags)
configure_file(cmake/cawait.pc.in package/cawait.pc @ONLY)
install(FILES "${cawait_BINARY_DIR}/package/cawait.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_CONTACT "The cawait project")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION devel)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A translator and a library for co_await in C.")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang")
    if(-luring IN_LIST CAWAIT_LINK_FLAGS)
        set(CPACK_DEBIAN_PACKAGE_DEPENDS liburing-dev) # to link the static library
    endif()
    include(CPack)
endif()
