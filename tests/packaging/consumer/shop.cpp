// The samples of docs/getting-started.md, and what two shared libraries must agree on.

#include "shop.hpp"

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;

void require(bool holds, const char* otherwise) {
    if (!holds) {
        throw std::runtime_error(otherwise);
    }
}

void sell_two(auto& router) {
    router.put(7, {"Kettle", 10});
    const std::optional<Product> kettle = router.get(7);
    router.update(7, [](std::optional<Product> product) {
        --product.value().stock;
        return product;
    });
    require(kettle->stock == 10 && router.get(7)->stock == 9, "a read missed an update");

    router.write(7, [](sr::SqlTransaction& transaction) {
        transaction.execute("UPDATE products SET stock = stock - 1 WHERE sku = ?", 7);
    });
    require(router.get(7)->stock == 8, "a read missed a transaction");
}

void share_redis(const Products& products, const char* url) {
    sr::Options options;
    options.ttl = std::chrono::minutes{5};
    options.on_event = [](const sr::Event& event) { std::clog << to_string(event) << '\n'; };

    using Redis = sr::RedisCache<long, Product>;
    sr::SerialRouter<long, Products, Redis> router{products, Redis{url, "products"}, options};
    sell_two(router);

    // With time to spare, so that a slow machine cannot turn the hit into a direct read.
    options.read_wait = options.cache_timeout = options.lease_ttl = options.timeout = 1min;
    router.close();
    decltype(router){products, Redis{url, "products"}, options}.get(7);
    decltype(router) other{products, Redis{url, "products"}, options};
    require(other.get(7)->stock == 8, "a second router read another value");
    require(other.stats().hits == 1, "a second router did not find the entry in Redis");
}

bool borrower_fails(LocalRouter& router, sr::errc code) {
    try {
        borrowed_stock(router, 1'000);
    } catch (const sr::Error& error) {
        return error.code() == code;
    }
    return false;
}

void read_in_both_units(LocalRouter& router) {
    constexpr unsigned reads = 50'000;
    const sr::Stats before = router.stats();
    std::atomic<bool> right = true;
    std::latch start{2};
    const auto read_through = [&](auto stock_of) {
        return std::jthread{[&, stock_of] {
            start.arrive_and_wait();
            for (unsigned count = 0; count < reads; ++count) {
                if (stock_of(router, 7) != 8) {
                    right = false;
                }
            }
        }};
    };
    {
        const auto ours = read_through([](auto& own, long sku) { return own.get(sku)->stock; });
        const auto theirs = read_through(borrowed_stock);
    }
    const sr::Stats after = router.stats();
    require(right && after.hits + after.misses == before.hits + before.misses + (2 * reads),
            "reads from two units were wrong or miscounted");
}

void lend(LocalRouter& router) {
    read_in_both_units(router);
    const auto on_a_worker = [&](sr::SqlTransaction& /*transaction*/) {
        return borrower_fails(router, sr::errc::would_deadlock);
    };
    require(router.write(7, on_a_worker).value, "the other unit made a blocking call on a worker");
    router.close();
    require(borrower_fails(router, sr::errc::closed), "the other unit's error was not known");
}

} // namespace

[[gnu::visibility("default")]] void run_shop() {
    Products products{"shop.db", {.name = "products", .key = {"sku"}}};
    products.run_script("CREATE TABLE IF NOT EXISTS products "
                        "(sku INTEGER PRIMARY KEY, name TEXT NOT NULL, stock INTEGER NOT NULL)");

    using Memory = sr::MemoryCache<long, Product>;
    sr::SerialRouter<long, Products, Memory> router{products, Memory{}};
    sell_two(router);
    lend(router);
    share_redis(products, std::getenv("REDIS_URL"));
}
