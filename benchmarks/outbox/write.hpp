#pragma once

// Durable puts of random keys through a router, on a table with an outbox and on one without. The
// relay runs only in our rounds, which last until it has delivered every delete.

#include "outbox/mysql_store.hpp"
#include "outbox/shop.hpp"
#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/mariadb_server.hpp"
#include "support/postgres_server.hpp"
#include "support/temp_dir.hpp"
#include "support/timing.hpp"

#include <serial_router/adapters/sqlite.hpp>

#include <atomic>
#include <cstddef>
#include <random>
#include <string>

namespace outbox_bench {

inline constexpr long written_rows = 20'000;

/// Puts for a while, then calls `finish`. Gives puts per second.
template <class Finish>
double put_rate(MemoryRouter& router, std::size_t writers, const Finish& finish) {
    std::atomic<long> puts = 0;
    const double seconds = bench::seconds_of([&] {
        const auto end = std::chrono::steady_clock::now() + 800ms;
        bench::seconds_on_threads(writers, [&](std::size_t) {
            std::mt19937_64 random{bench::fresh_seed()};
            std::uniform_int_distribution<long> number{0, written_rows - 1};
            for (; std::chrono::steady_clock::now() < end; ++puts) {
                router.put(number(random), number(random));
            }
        });
        finish();
    });
    return static_cast<double>(puts) / seconds;
}

inline void compare_writes(bench::Comparison& table, const std::string& label,
                           const Store& database) {
    const Store followed = create_table(database, "followed", written_rows);
    MemoryRouter with{followed, Memory{}};
    MemoryRouter without{create_table(database, "plain", written_rows), Memory{}};
    for (const std::size_t writers : {1UL, 16UL}) {
        table.run_case(label + ", " + std::to_string(writers) + " at a time",
                       {[&] {
                            const sr::Relay relay{with, installed(followed)};
                            return put_rate(with, writers, [&] { await_drained(followed, 2ms); });
                        },
                        [&] { return put_rate(without, writers, [] {}); }});
    }
}

inline void outbox_write() {
    bench::Comparison table({.name = "outbox_write",
                             .unit = "puts per second",
                             .contenders = {"with the outbox", "without"},
                             .rounds = 3});
    {
        const support::PostgresServer server{{.durable = true}};
        compare_writes(table, "PostgreSQL", open_postgres(server.url()));
    }
    {
        const support::MariaDbServer server{{.durable = true}};
        compare_writes(table, "MariaDB",
                       outbox_test::open_mysql(server.url(), table_named("stock"), {}));
    }
    const support::TempDir directory;
    compare_writes(table, "SQLite",
                   sr::SqliteStore<long, long>{directory.file("shop.db"), table_named("stock")});
    table.finish();
}

} // namespace outbox_bench
