#pragma once

#include <serial_router/serial_router.hpp>

struct Inventory {
    using value_type = int;
    static constexpr bool thread_safe = true;

    std::optional<int> load(const long& sku);
    void save(const long& sku, const int& stock);
};

using Cache = serial_router::MemoryCache<long, int>;
using Router = serial_router::SerialRouter<long, Inventory, Cache>;
