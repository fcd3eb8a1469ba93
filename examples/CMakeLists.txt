# One line an example; docs/contributing.md has the details.
cawait_add_example(fiber_pipeline PLAIN)
cawait_add_example(fiber_walk PLAIN)
if(TARGET cawait-ucontext)
    cawait_add_example(ucontext_pipeline PLAIN)
endif()

# Inside other event loops. `make test-all` installs what these need.
find_package(PkgConfig)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(LIBUV IMPORTED_TARGET libuv)
    pkg_check_modules(GLIB IMPORTED_TARGET glib-2.0)
endif()
if(LIBUV_FOUND)
    cawait_add_example(libuv LINK PkgConfig::LIBUV)
endif()
if(GLIB_FOUND)
    cawait_add_example(glib LINK PkgConfig::GLIB)
endif()
