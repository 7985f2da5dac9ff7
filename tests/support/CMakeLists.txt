# Real servers on loopback ports, for tests, examples and benchmarks.
add_library(serial_router_servers STATIC
    mariadb_server.cpp port.cpp postgres_server.cpp process.cpp proxy.cpp redis_server.cpp
    redis_topologies.cpp server.cpp)
find_package(Threads REQUIRED)
target_include_directories(serial_router_servers PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(serial_router_servers PRIVATE Threads::Threads serial_router_program_flags)
set_target_properties(serial_router_servers PROPERTIES UNITY_BUILD ${SERIAL_ROUTER_UNITY})
