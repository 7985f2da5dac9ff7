# needs: new-boost librocksdb-dev
find_library(SERIAL_ROUTER_ROCKSDB rocksdb REQUIRED)
serial_router_add_benchmark(NAME memory
    PROVIDES memory_hits memory_hits_bare memory_writes memory_hit_rate memory_bytes memory_flat
    SOURCES main.cpp
    LIBRARIES "${SERIAL_ROUTER_ROCKSDB}")
