#include "inventory_service/routed_inventory.hpp"

#include <serial_router/memory_cache.hpp>

namespace shop {

std::unique_ptr<Inventory> open_on_memory(const asio::any_io_executor& executor,
                                          const Settings& settings) {
    using Cache = sr::MemoryCache<ProductId, Product>;
    return std::make_unique<RoutedInventory<Cache>>(executor, Cache{}, settings);
}

} // namespace shop
