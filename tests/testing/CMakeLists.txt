serial_router_add_test(NAME testing LABELS testing
    SOURCES fakes_test.cpp store_conformance_test.cpp cache_conformance_test.cpp
            history_checker_test.cpp history_recorder_test.cpp manual_test.cpp
            own_adapters_test.cpp rivals_test.cpp)
