// The samples of the manual.

#include "support/rig.hpp"

#include <serial_router/audit.hpp>

#include <boost/asio/use_awaitable.hpp>

namespace rig::manual {

struct Inventory {
    using value_type = int;
    static constexpr bool thread_safe = true;

    std::optional<int> load(const long& sku);
    void save(const long& sku, const int& stock);
    long checkout(long first, long second);
};

namespace {

Store& table() {
    static Store rows;
    return rows;
}

} // namespace

std::optional<int> Inventory::load(const long& sku) {
    return table().load(sku);
}

void Inventory::save(const long& sku, const int& stock) {
    table().save(sku, stock);
}

long Inventory::checkout(long first, long second) {
    save(first, 0);
    save(second, 0);
    return 1234;
}

using Cache = sr::MemoryCache<long, int>;
using Router = sr::SerialRouter<long, Inventory, Cache>;

asio::awaitable<int> stock_of(Router& router, long sku) {
    const std::optional<int> stock = co_await router.async_get(sku, asio::use_awaitable);
    co_return stock.value_or(0);
}

TEST_CASE("the manual's samples do what it says", "[manual]") {
    sr::SerialRouter<long, Inventory, Cache> router{Inventory{}, Cache{}, {.read_wait = 200ms}};

    router.put(7, 10);
    router.update(7, [](std::optional<int> stock) { return stock.value() - 1; });
    const std::optional<int> stock = router.get(7, 5s);
    const long order = router.write({7, 8}, [](Inventory& db) { return db.checkout(7, 8); }).value;
    const sr::Audit audit{router, {.interval = 10s}};
    CHECK(stock == 9);
    CHECK(order == 1234);

    struct {
        [[nodiscard]] static long insert_row() { return 9; }
        static void commit() { table().save(9, 90); }
    } database;
    CHECK(router.get(9) == std::nullopt);
    auto guard = router.begin_write(7);
    const long id = database.insert_row();
    guard.add(id);
    guard.check();
    database.commit();
    guard.committed();
    CHECK(asio::co_spawn(router.get_executor(), stock_of(router, id), later).get() == 90);
}

} // namespace rig::manual
