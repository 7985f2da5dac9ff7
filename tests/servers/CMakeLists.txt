# Tests of tests/support: a fault that is not really injected would let other tests pass in vain.
# needs: redis-server postgresql mariadb-server
serial_router_add_test(NAME servers SOURCES servers_test.cpp LIBRARIES serial_router_servers)
