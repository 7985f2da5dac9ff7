#include "service/router_client.hpp"

std::unique_ptr<service::Client> service::open_router_memory_string(const Setup& setup) {
    using Cache = serial_router::MemoryCache<std::string, std::string>;
    return std::make_unique<RouterClient<std::string, Cache>>(setup, Cache{});
}
