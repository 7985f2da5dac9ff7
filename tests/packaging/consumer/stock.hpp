#pragma once

#include <serial_router/adapters/sqlite.hpp>
#include <serial_router/serial_router.hpp>

#include <cstdlib>
#include <optional>
#include <utility>

namespace sr = serial_router;

template <class Cache>
int sell_one(Cache cache) {
    using Store = sr::SqliteStore<long, int>;
    Store store{"shop.db", {.name = "products", .key = {"sku"}, .columns = {"stock"}}};
    store.run_script("CREATE TABLE products (sku INTEGER PRIMARY KEY, stock INTEGER NOT NULL)");

    sr::SerialRouter<long, Store, Cache> router{store, std::move(cache)};
    router.put(7, 10);
    const std::optional<int> before = router.get(7);
    router.put(7, 9);
    return before == 10 && router.get(7) == 9 && store.load(7) == 9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
