# Each route builds a user's project outside the checkout.
# needs: new-boost ccache clang-19 git libsqlite3-dev libssl-dev redis-server
add_executable(with_redis with_redis.cpp)
target_link_libraries(with_redis PRIVATE serial_router_servers serial_router_program_flags)

set(environment
    "BOOST_DIR=${Boost_DIR}"
    "BOOST_INCLUDES=$<JOIN:$<TARGET_PROPERTY:serial_router::serial_router,INTERFACE_INCLUDE_DIRECTORIES>,:>"
    "BOOST_SOURCE=${Boost_SOURCE_DIR}"
    "VERSION=${PROJECT_VERSION}"
    "WITH_REDIS=$<TARGET_FILE:with_redis>")
foreach(name IN ITEMS cmake_routes bare_include dependencies version)
    serial_router_add_check(NAME packaging_${name}
        COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_CURRENT_SOURCE_DIR}/check" ${name})
endforeach()
