# needs: prometheus
serial_router_use_folder(examples/flash_sale)

serial_router_add_test(NAME service LABELS service
    SOURCES
        bad_input_test.cpp connections_test.cpp faults_test.cpp instances_test.cpp ledger_test.cpp
        operation_test.cpp routes_test.cpp
    LIBRARIES inventory_client)
