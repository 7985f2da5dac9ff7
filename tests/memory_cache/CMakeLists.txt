# sanitizers: address thread
serial_router_add_test(NAME memory_cache LABELS core
    SOURCES
        allocations.cpp basics.cpp eviction.cpp expiry.cpp key_hash.cpp striped_counter.cpp
        threads.cpp values.cpp)
# For the key streams.
target_include_directories(memory_cache_test PRIVATE "${PROJECT_SOURCE_DIR}/benchmarks")
# allocations.cpp counts calls of `operator new`. Replacing it would clash with the sanitizers.
target_link_options(memory_cache_test PRIVATE
    LINKER:--wrap=_Znwm,--wrap=_Znam
    LINKER:--wrap=_ZnwmSt11align_val_t,--wrap=_ZnwmSt11align_val_tRKSt9nothrow_t)
