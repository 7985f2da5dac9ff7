# Each route builds a user's project outside the checkout.
# needs: new-boost clang-19 git libsqlite3-dev libssl-dev redis-server
add_executable(with_redis with_redis.cpp)
target_link_libraries(with_redis PRIVATE serial_router_servers serial_router_program_flags)

get_target_property(link_options serial_router_program_flags INTERFACE_LINK_OPTIONS)
if(NOT link_options)
    set(link_options "")
endif()
string(REPLACE "LINKER:" "-Wl," link_options "${link_options}")

set(environment
    "BOOST_DIR=${Boost_DIR}"
    "BOOST_INCLUDES=$<JOIN:$<TARGET_PROPERTY:serial_router::serial_router,INTERFACE_INCLUDE_DIRECTORIES>,:>"
    "LDFLAGS=${link_options}"
    "VERSION=${PROJECT_VERSION}"
    "WITH_REDIS=$<TARGET_FILE:with_redis>")
foreach(route IN ITEMS archive subdirectory fetch_content install bare_include missing_dependencies)
    serial_router_add_check(NAME packaging_${route}
        COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_CURRENT_SOURCE_DIR}/check" ${route})
endforeach()
