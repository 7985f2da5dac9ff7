# sanitizers: address thread
include(../sql/cases.cmake)
serial_router_add_test(NAME sqlite LABELS sql
    SOURCES manual_test.cpp router_test.cpp sqlite_test.cpp
    LIBRARIES serial_router::sqlite sql_cases)
