# needs: rabbitmq-server librabbitmq-dev
find_library(SERIAL_ROUTER_RABBITMQ_LIBRARY rabbitmq)
if(NOT SERIAL_ROUTER_RABBITMQ_LIBRARY)
    if(NOT SERIAL_ROUTER_TESTS STREQUAL "AUTO")
        message(FATAL_ERROR "Cannot build tests/outbox: it needs librabbitmq")
    endif()
    message(NOTICE "Leaving out tests/outbox: it needs librabbitmq")
    return()
endif()

serial_router_add_test(NAME outbox LABELS outbox
    SOURCES
        changes_test.cpp groups_test.cpp install_test.cpp mysql_store.cpp mysql_test.cpp
        postgres_test.cpp rabbitmq_server.cpp rabbitmq_test.cpp relay_test.cpp
    LIBRARIES
        serial_router::mysql serial_router::postgres serial_router::redis serial_router::sqlite
        serial_router_servers "${SERIAL_ROUTER_RABBITMQ_LIBRARY}")
set_source_files_properties(mysql_store.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
