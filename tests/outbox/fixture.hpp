#pragma once

#include "outbox/mysql_store.hpp"
#include "support/eventually.hpp"
#include "support/mariadb_server.hpp"
#include "support/postgres_server.hpp"
#include "support/temp_dir.hpp"

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/sql_outbox.hpp>
#include <serial_router/adapters/sqlite.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <set>
#include <string>
#include <string_view>

namespace outbox_test {

namespace sr = serial_router;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using support::eventually;

using Stock = sr::SqlStore<long, long>;
using Outbox = sr::SqlOutbox<long>;
using Skus = std::set<long>;

inline const sr::SqlTable stock_table{.name = "stock", .key = {"sku"}, .columns = {"units"}};
/// So long that only a test which means to reaches them, however busy the machine is.
inline const sr::SqlOptions patient{.timeout = 2min};
inline const sr::SqlOutboxOptions lasting{
    .poll_interval = 1ms, .redeliver_after = 1h, .retention = 24h};

inline constexpr std::string_view postgres = "PostgreSQL", mysql = "MariaDB", sqlite = "SQLite";

inline support::PostgresServer& postgres_server() {
    static support::PostgresServer server;
    return server;
}

inline support::MariaDbServer& mysql_server() {
    static support::MariaDbServer server;
    return server;
}

/// A store with connections of its own, as another process would have.
inline Stock open_stock(std::string_view database) {
    if (database == postgres) {
        return sr::PostgresStore<long, long>{postgres_server().url(), stock_table, patient};
    }
    if (database == mysql) {
        return open_mysql(mysql_server().url(), stock_table, patient);
    }
    static const support::TempDir directory;
    return sr::SqliteStore<long, long>{directory.file("shop.db"),
                                       stock_table,
                                       {.timeout = 2min, .on_connect = "PRAGMA synchronous = OFF"}};
}

/// Runs the rest of the case once for each database.
#define EACH_DATABASE GENERATE(postgres, mysql, sqlite)

inline Skus skus_through(long last) {
    Skus skus;
    for (long sku = 1; sku <= last; ++sku) {
        skus.insert(sku);
    }
    return skus;
}

template <class Key>
struct Drained {
    std::set<Key> keys;
    bool everything = false;
};

/// Receives and acknowledges until nothing is outstanding.
template <class Key>
Drained<Key> drain(sr::SqlOutbox<Key>& outbox) {
    Drained<Key> drained;
    REQUIRE(eventually([&] {
        const sr::DeleteBatch<Key> batch = outbox.receive(1024, 0ms);
        drained.keys.insert(batch.keys.begin(), batch.keys.end());
        drained.everything = drained.everything || batch.everything;
        outbox.acknowledge();
        return batch.lag == 0ms;
    }));
    return drained;
}

/// The same, where `everything` would hide a lost key.
template <class Key>
std::set<Key> drain_keys(sr::SqlOutbox<Key>& outbox) {
    const Drained<Key> drained = drain(outbox);
    CHECK_FALSE(drained.everything);
    return drained.keys;
}

/// Installs the outbox of `store`, and takes the `everything` that a new group gets.
template <class Key>
sr::SqlOutbox<Key> follow(const sr::SqlStore<Key, long>& store, const std::string& name = "stock",
                          bool in_process = false, const sr::SqlOutboxOptions& options = lasting) {
    sr::SqlOutbox<Key> outbox{store, name, options};
    outbox.install();
    outbox.subscribe(in_process);
    drain(outbox);
    return outbox;
}

/// Starts a case with an empty `stock` table that has no outbox.
struct Shop {
    explicit Shop(std::string_view product) : database(product), stock(open_stock(product)) {
        stock.run_script(unused.uninstall_sql() + "DROP TABLE IF EXISTS stock;" +
                         "CREATE TABLE stock (sku BIGINT PRIMARY KEY, units BIGINT)");
    }

    /// Runs SQL as an administrator would: with the server's own client, where there is a server.
    void by_hand(const std::string& sql) const {
        if (database == postgres) {
            postgres_server().sql(sql);
        } else if (database == mysql) {
            mysql_server().sql(sql);
        } else {
            open_stock(database).run_script(sql);
        }
    }

    /// Adds skus 1 to `count`, with no units, in one transaction.
    void fill(long count) {
        stock.run_script("INSERT INTO stock (sku, units) VALUES " +
                         sr::detail::sql_list(static_cast<std::size_t>(count), ",", [](auto i) {
                             return "(" + std::to_string(i + 1) + ",0)";
                         }));
    }

    /// A store over a new table `name`, whose value is in its column `units`.
    template <class Key>
    sr::SqlStore<Key, long> create(const std::string& name, const std::string& columns,
                                   std::vector<std::string> key = {"id"}) {
        stock.run_script("CREATE TABLE " + name + " (units BIGINT, " + columns + ")");
        return {stock, {.name = name, .key = std::move(key), .columns = {"units"}}};
    }

    /// One of the outbox's tables or triggers.
    [[nodiscard]] std::string part(const std::string& suffix) const {
        return unused.name() + "_" + suffix;
    }

    long rows(const std::string& suffix) {
        return stock.query_one<long>("SELECT COUNT(*) FROM " + part(suffix)).value();
    }

    std::string_view database;
    Catch::ScopedMessage label{
        Catch::MessageBuilder{"INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info} << database};
    Stock stock;
    Outbox unused{stock, "stock", lasting};
};

} // namespace outbox_test
