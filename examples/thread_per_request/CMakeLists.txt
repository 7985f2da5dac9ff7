serial_router_add_example(NAME thread_per_request SOURCES main.cpp LIBRARIES serial_router::sqlite
    TEST)
