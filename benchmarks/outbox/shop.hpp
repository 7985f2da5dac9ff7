#pragma once

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/redis.hpp>
#include <serial_router/adapters/sql_outbox.hpp>
#include <serial_router/relay.hpp>
#include <serial_router/serial_router.hpp>

#include <chrono>
#include <string>
#include <thread>

namespace outbox_bench {

namespace sr = serial_router;
using namespace std::chrono_literals;

using Store = sr::SqlStore<long, long>;
using Outbox = sr::SqlOutbox<long>;
using Memory = sr::MemoryCache<long, long>;
using Redis = sr::RedisCache<long, long>;
using MemoryRouter = sr::SerialRouter<long, Store, Memory>;
using RedisRouter = sr::SerialRouter<long, Store, Redis>;

inline sr::SqlTable table_named(const std::string& name) {
    return {.name = name, .key = {"sku"}, .columns = {"units"}};
}

inline Store open_postgres(const std::string& url) {
    return sr::PostgresStore<long, long>{url, table_named("stock")};
}

/// A new table with skus 0 to `rows - 1`, and no units.
inline Store create_table(Store database, const std::string& name, long rows) {
    std::string values = "(0, 0)";
    for (long sku = 1; sku < rows; ++sku) {
        values += ", (" + std::to_string(sku) + ", 0)";
    }
    database.run_script("CREATE TABLE " + name +
                        " (sku BIGINT PRIMARY KEY, units BIGINT NOT NULL); INSERT INTO " + name +
                        " VALUES " + values);
    return {database, table_named(name)};
}

inline Outbox installed(const Store& store) {
    Outbox outbox{store, "stock"};
    outbox.install();
    return outbox;
}

/// Returns once every delete has been delivered.
inline void await_drained(Store store, std::chrono::milliseconds interval) {
    const std::string name = Outbox{store, "stock"}.name();
    while (store.query_one<int>("SELECT 1 WHERE EXISTS (SELECT 1 FROM " + name +
                                "_changes) OR EXISTS (SELECT 1 FROM " + name + "_batches)")) {
        std::this_thread::sleep_for(interval);
    }
}

} // namespace outbox_bench
