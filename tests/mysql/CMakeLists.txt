# sanitizers: address
# needs: openssl
include(../sql/cases.cmake)
serial_router_add_test(NAME mysql LABELS sql
    SOURCES mysql_test.cpp
    LIBRARIES serial_router::mysql serial_router_servers sql_cases sql_server_cases)
