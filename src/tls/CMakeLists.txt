find_package(OpenSSL 3.0)
if(OpenSSL_FOUND)
    cawait_add_library(cawait-tls SOURCES settings.c stream.c LINK OpenSSL::SSL)
endif()
