# These are hidden cases of the program in tests/redis, which saves compiling its router twice.
set(topology_cases
    cluster_test.cpp near_cache_test.cpp sentinel_test.cpp slots_test.cpp under_load_test.cpp)
list(TRANSFORM topology_cases PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
