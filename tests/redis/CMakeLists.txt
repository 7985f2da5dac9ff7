# sanitizers: address thread
# needs: openssl
include(../topology/cases.cmake)
serial_router_add_test(NAME redis LABELS redis
    SOURCES
        access_test.cpp entries_test.cpp epoch_test.cpp inline_strand_test.cpp link_test.cpp
        two_routers_test.cpp two_routers_faults_test.cpp
        ${topology_cases}
    LIBRARIES serial_router::redis serial_router_servers)
serial_router_add_check(NAME topology LABELS topology COMMAND redis_test [topology])
