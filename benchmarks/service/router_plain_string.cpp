#include "service/blocking_redis.hpp"
#include "service/router_client.hpp"

std::unique_ptr<service::Client> service::open_router_plain_string(const Setup& setup) {
    using Cache = BlockingRedis<std::string>;
    return std::make_unique<RouterClient<std::string, Cache>>(
        setup, std::make_shared<Cache>(setup.redis_port));
}
