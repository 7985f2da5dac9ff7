serial_router_add_example(NAME inventory SOURCES main.cpp LIBRARIES serial_router::sqlite
    TEST --clients=8 --requests=100)
