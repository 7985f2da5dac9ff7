#include "service/router_client.hpp"
#include "support/redis_server.hpp"

#include <serial_router/adapters/redis.hpp>

std::unique_ptr<service::Client> service::open_router_redis_int(const Setup& setup) {
    using Cache = serial_router::RedisCache<std::int64_t, std::string>;
    serial_router::RedisOptions options;
    if (setup.near_cache) {
        options.near_cache = serial_router::NearCache{};
    }
    return std::make_unique<RouterClient<std::int64_t, Cache>>(
        setup, Cache{support::RedisServer::url(setup.redis_port), "r", options});
}
