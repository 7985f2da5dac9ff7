#pragma once

// SerialRouter on Redis and PostgreSQL, and pipelined cache-aside on Boost.Redis and libpq. Each
// has one client thread, and gives its rate in thousands a second.

#include "support/in_flight.hpp"
#include "support/keys.hpp"
#include "support/pipelined_postgres.hpp"
#include "support/pipelined_redis.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/redis.hpp>
#include <serial_router/serial_router.hpp>

namespace redis_bench {

namespace asio = boost::asio;
namespace sr = serial_router;
using Key = std::int64_t;
using Keys = std::vector<Key>;
using Reply = std::optional<std::string>;
using Statement = bench::PipelinedPostgres::Statement;

inline constexpr std::size_t window = 256;
inline constexpr std::size_t row_count = 100'000;

/// The servers, with so many rows of so many bytes, and as many counters.
struct Servers {
    explicit Servers(std::size_t rows = row_count, std::size_t bytes = 100) {
        postgres.sql("CREATE TABLE rows (id bigint PRIMARY KEY, value text NOT NULL);"
                     "INSERT INTO rows SELECT i, lpad(i::text, " +
                     std::to_string(bytes) + ", 'x') FROM generate_series(0, " +
                     std::to_string(rows - 1) +
                     ") AS i;"
                     "CREATE TABLE stock (id bigint PRIMARY KEY, value bigint NOT NULL);"
                     "INSERT INTO stock SELECT id, 0 FROM rows; ANALYZE");
    }

    support::RedisServer redis;
    support::PostgresServer postgres{{.durable = true}};
};

template <class Value>
struct Ours {
    using Store = sr::PostgresStore<Key, Value>;
    using Cache = sr::RedisCache<Key, Value>;

    Ours(const Servers& servers, const std::string& table, const sr::RedisOptions& options = {})
        : Ours(servers, table, servers.redis.url(), options) {}

    Ours(const Servers& servers, const std::string& table, const std::string& redis_url,
         const sr::RedisOptions& options = {})
        : router(
              io.get_executor(),
              Store(servers.postgres.url(), {.name = table, .key = {"id"}, .columns = {"value"}}),
              Cache(redis_url, "r", options)) {}

    double read(const Keys& keys, std::size_t in_flight) {
        return bench::rate_in_flight(io, keys, in_flight,
                                     [this](Key key, auto done) { router.async_get(key, done); }) /
               1e3;
    }

    /// Lets the last fills land.
    void settle() {
        for (io.restart(); router.stats().active_keys > 0;) {
            io.run_one_for(std::chrono::milliseconds(1));
        }
    }

    /// The second pass makes the copies of a near cache.
    void warm(const Keys& keys) {
        for (int pass = 0; pass < 2; ++pass) {
            read(keys, window);
            settle();
        }
    }

    double hit(const Keys& keys, std::size_t in_flight = window) {
        const auto misses = router.stats().misses;
        const double rate = read(keys, in_flight);
        if (router.stats().misses != misses) {
            throw std::runtime_error("some reads were not hits");
        }
        return rate;
    }

    asio::io_context io{1};
    sr::SerialRouter<Key, Store, Cache> router;
};

struct CacheAside {
    CacheAside(const Servers& servers, std::size_t to_redis, std::size_t to_postgres,
               Statement kind = Statement::read)
        : redis(io, servers.redis.port(), to_redis),
          postgres(io, servers.postgres.url(),
                   kind == Statement::read
                       ? "SELECT value FROM rows WHERE id = $1"
                       : "UPDATE stock SET value = value - 1 WHERE id = $1 RETURNING value",
                   kind, to_postgres) {}

    double read(const Keys& keys, std::size_t in_flight) {
        return bench::rate_in_flight(
                   io, keys, in_flight,
                   [this](Key key, auto done) {
                       redis.send(
                           [this, key, done](const Reply& cached) {
                               if (cached) {
                                   done(nullptr, *cached);
                                   return;
                               }
                               postgres.send(key, [this, key, done](std::string_view value) {
                                   redis.send([](const Reply&) {}, "SET", key, value, "EX",
                                              600); // not awaited
                                   done(nullptr, std::string(value));
                               });
                           },
                           "GET", key);
                   }) /
               1e3;
    }

    double decrement(const Keys& keys) {
        return bench::rate_in_flight(io, keys, window,
                                     [this](Key key, auto done) {
                                         postgres.send(key, [this, key, done](std::string_view) {
                                             redis.send([done](const Reply&) { done(nullptr); },
                                                        "DEL", key);
                                         });
                                     }) /
               1e3;
    }

    /// Waits for the last `SET`s, which one connection answers in order.
    void settle() { read({0}, 1); }

    void warm(const Keys& keys) {
        read(keys, window);
        settle();
    }

    asio::io_context io{1};
    bench::PipelinedRedis redis;
    bench::PipelinedPostgres postgres;
};

inline Keys all_keys(std::size_t count = row_count) {
    Keys keys(count);
    std::iota(keys.begin(), keys.end(), 0);
    std::ranges::shuffle(keys, std::mt19937_64(bench::fresh_seed()));
    return keys;
}

} // namespace redis_bench
