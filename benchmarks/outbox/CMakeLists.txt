serial_router_add_benchmark(NAME outbox PROVIDES outbox_write outbox_latency outbox_backlog
    SOURCES main.cpp ../../tests/outbox/mysql_store.cpp
    LIBRARIES
        serial_router::mysql serial_router::postgres serial_router::redis serial_router::sqlite
        serial_router_servers)
