serial_router_add_benchmark(NAME dispatch PROVIDES queue_dispatch scaling SOURCES main.cpp)
serial_router_add_benchmark(NAME miss PROVIDES miss_latency SOURCES miss_latency.cpp
    LIBRARIES serial_router::sqlite)
