#include "service/router_client.hpp"

std::unique_ptr<service::Client> service::open_router_memory_int(const Setup& setup) {
    using Cache = serial_router::MemoryCache<std::int64_t, std::string>;
    return std::make_unique<RouterClient<std::int64_t, Cache>>(setup, Cache{});
}
