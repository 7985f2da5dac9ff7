#pragma once

// The process's peak memory after it has drained a backlog from PostgreSQL to Redis, and after one
// that is ten times as long. The ratio is near 1 if memory does not grow with the backlog.

#include "outbox/shop.hpp"
#include "support/comparison.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"
#include "support/timing.hpp"

#include <sys/resource.h>

#include <iostream>
#include <stdexcept>
#include <string>

namespace outbox_bench {

inline double peak_mebibytes() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
}

inline void outbox_backlog() {
    const support::PostgresServer server;
    const support::RedisServer redis;
    Store store = create_table(open_postgres(server.url()), "stock", 1);
    RedisRouter router{store, Redis{redis.url(), "stock"}};
    {
        // A new group is cleared, which would hide a lost key.
        const sr::Relay relay{router, installed(store)};
        await_drained(store, 10ms);
    }
    const auto peak_after = [&](long first, long keys) {
        const long last = first + keys - 1;
        router.get(last);
        store.run_script("INSERT INTO stock SELECT sku, 1 FROM generate_series(" +
                         std::to_string(first) + ", " + std::to_string(last) + ") AS sku");
        const double seconds = bench::seconds_of([&] {
            const sr::Relay relay{router, installed(store)};
            await_drained(store, 200ms);
        });
        if (router.get(last) != 1) {
            throw std::runtime_error{"a stale entry outlived the backlog"};
        }
        std::cout << keys << " keys drained in " << seconds << " s\n";
        return peak_mebibytes();
    };
    const double after_short = peak_after(1, 100'000);
    const double after_long = peak_after(1'000'000, 1'000'000);

    bench::Comparison table({.name = "outbox_backlog",
                             .unit = "peak resident MiB",
                             .contenders = {"1,000,000 keys", "100,000 keys"},
                             .better = bench::Better::lower,
                             .rounds = 1});
    table.add_case("PostgreSQL to Redis", {after_long, after_short});
    table.finish();
}

} // namespace outbox_bench
