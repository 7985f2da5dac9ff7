#pragma once

// How long after psql runs an UPDATE the last of four routers reads the new value: two share Redis,
// and two have caches of their own. The time includes the durable commit.

#include "outbox/shop.hpp"
#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <future>
#include <random>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

namespace outbox_bench {

inline constexpr long updates = 400;

/// Sets each sku in turn to the time in microseconds, with pauses of 0 to 40 ms.
inline std::string timed_updates(long first) {
    std::string script;
    for (long sku = first; sku < first + updates; ++sku) {
        script += "SELECT pg_sleep(random() * 0.04); BEGIN; UPDATE stock SET units ="
                  " date_part('epoch', clock_timestamp()) * 1e6 WHERE sku = " +
                  std::to_string(sku) + "; COMMIT;";
    }
    return script;
}

template <class... Router>
double p99_of_updates(const support::PostgresServer& server, long first, Router&... router) {
    for (long sku = first; sku < first + updates; ++sku) {
        (router.get(sku), ...);
    }
    auto psql = std::async(std::launch::async, [&] { server.sql(timed_updates(first)); });
    std::vector<double> delays;
    const auto give_up = std::chrono::steady_clock::now() + 2min;
    for (long sku = first; sku < first + updates; ++sku) {
        long updated_at = 0;
        while (!(((updated_at = router.get(sku).value()) != 0) && ...)) {
            if (std::chrono::steady_clock::now() > give_up) {
                throw std::runtime_error{"an update never became visible"};
            }
            std::this_thread::sleep_for(200us);
        }
        const auto delay = std::chrono::system_clock::now().time_since_epoch() -
                           std::chrono::microseconds{updated_at};
        delays.push_back(std::chrono::duration<double, std::milli>{delay}.count());
    }
    psql.get();
    return bench::percentile(delays, 0.99);
}

inline void outbox_latency() {
    const support::PostgresServer server{{.durable = true}};
    const support::RedisServer redis;
    constexpr long rows = 20'000;
    const Store store = create_table(open_postgres(server.url()), "stock", rows);
    RedisRouter a{store, Redis{redis.url(), "stock"}};
    RedisRouter b{store, Redis{redis.url(), "stock"}};
    MemoryRouter c{store, Memory{}};
    MemoryRouter d{store, Memory{}};
    const sr::Relay relay_a{a, installed(store)};
    const sr::Relay relay_b{b, installed(store)};
    const sr::Relay relay_c{c, installed(store)};
    const sr::Relay relay_d{d, installed(store)};

    constexpr double limit = 50;
    bench::Comparison table({.name = "outbox_latency",
                             .unit = "p99 in milliseconds",
                             .contenders = {"measured", "limit"},
                             .better = bench::Better::lower,
                             .rounds = 1});
    table.add_case("no other writes", {p99_of_updates(server, 0, a, b, c, d), limit});

    const std::jthread writer{[&](const std::stop_token& stop) {
        std::mt19937_64 random{bench::fresh_seed()};
        std::uniform_int_distribution<long> sku{2 * updates, rows - 1};
        while (!stop.stop_requested()) {
            a.put(sku(random), 1);
        }
    }};
    table.add_case("beside a writer that never pauses",
                   {p99_of_updates(server, updates, a, b, c, d), limit});
    table.finish();
}

} // namespace outbox_bench
