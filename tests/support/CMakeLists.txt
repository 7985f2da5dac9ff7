# Real servers on loopback ports, for tests, examples and benchmarks.
add_library(serial_router_servers INTERFACE)
