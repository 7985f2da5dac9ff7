serial_router_add_benchmark(NAME redis
    PROVIDES
        redis_hits redis_lone_hit near_hits near_hits_large hot_key_redis_load cluster_hits
        redis_costs cold_misses hot_row
    SOURCES main.cpp
    LIBRARIES serial_router::redis serial_router::postgres serial_router_servers)
