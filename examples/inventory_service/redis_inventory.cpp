#include "inventory_service/routed_inventory.hpp"

#include <serial_router/adapters/redis.hpp>

namespace shop {

std::unique_ptr<Inventory> open_on_redis(const asio::any_io_executor& executor,
                                         const Settings& settings) {
    using Cache = sr::RedisCache<ProductId, Product>;
    sr::RedisOptions options;
    if (settings.near_cache) {
        options.near_cache = sr::NearCache{};
    }
    return std::make_unique<RoutedInventory<Cache>>(
        executor, Cache{settings.cache, settings.cache_name, options}, settings);
}

} // namespace shop
