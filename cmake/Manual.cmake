# Installs the manual, the examples, and every other file that the manual links to. They are laid
# out as in the source tree, so the links need no rewriting.

file(GLOB pages CONFIGURE_DEPENDS README.md docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

set(paths README.md CHANGELOG.md examples)
foreach(page IN LISTS pages)
    cmake_path(GET page PARENT_PATH folder)
    file(READ "${page}" text)
    string(REPLACE "](" "<link>" text "${text}") # a lone bracket would hide a list's separators
    string(REGEX MATCHALL "<link>[A-Za-z0-9_./-]+[#)]" links "${text}")
    list(TRANSFORM links REPLACE "<link>(.*).$" "\\1")
    foreach(link IN LISTS links)
        file(RELATIVE_PATH path "${cawait_SOURCE_DIR}" "${folder}/${link}")
        list(APPEND paths "${path}")
    endforeach()
endforeach()
list(REMOVE_DUPLICATES paths)
list(FILTER paths EXCLUDE REGEX "^(include|examples)/")

foreach(path IN LISTS paths)
    cmake_path(GET path PARENT_PATH folder)
    if(IS_DIRECTORY "${cawait_SOURCE_DIR}/${path}")
        install(DIRECTORY "${path}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}")
    elseif(EXISTS "${cawait_SOURCE_DIR}/${path}")
        install(FILES "${path}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}")
    endif()
endforeach()

# The headers are installed already.
cawait_link_headers("${CMAKE_INSTALL_FULL_DOCDIR}/include" package/doc/include)
install(DIRECTORY "${cawait_BINARY_DIR}/package/doc/include" TYPE DOC)
