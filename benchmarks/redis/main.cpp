// SerialRouter on Redis and PostgreSQL, beside pipelined cache-aside on the same client libraries.
// Each contender has one client thread.

#include "support/main.hpp"
#include "support/comparison.hpp"
#include "support/in_flight.hpp"
#include "support/keys.hpp"
#include "support/pipelined_postgres.hpp"
#include "support/pipelined_redis.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/redis.hpp>
#include <serial_router/serial_router.hpp>

namespace {

namespace asio = boost::asio;
namespace sr = serial_router;
using Key = std::int64_t;
using Keys = std::vector<Key>;
using Reply = std::optional<std::string>;
using Statement = bench::PipelinedPostgres::Statement;

constexpr std::size_t window = 256;
constexpr std::size_t row_count = 100'000;

/// The servers, with `row_count` rows of 100 bytes and as many counters.
struct Servers {
    Servers() {
        postgres.sql("CREATE TABLE rows (id bigint PRIMARY KEY, value text NOT NULL);"
                     "INSERT INTO rows SELECT i, lpad(i::text, 100, 'x') FROM generate_series(0, " +
                     std::to_string(row_count - 1) +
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

    Ours(const Servers& servers, const std::string& table)
        : router(
              io.get_executor(),
              Store(servers.postgres.url(), {.name = table, .key = {"id"}, .columns = {"value"}}),
              Cache(servers.redis.url(), "r")) {}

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

    asio::io_context io{1};
    bench::PipelinedRedis redis;
    bench::PipelinedPostgres postgres;
};

Keys all_keys() {
    Keys keys(row_count);
    std::iota(keys.begin(), keys.end(), 0);
    std::ranges::shuffle(keys, std::mt19937_64(bench::fresh_seed()));
    return keys;
}

void hits(const std::string& name, std::size_t in_flight, std::size_t reads) {
    const Servers servers;
    Ours<std::string> ours(servers, "rows");
    CacheAside one(servers, 1, 1);
    CacheAside two(servers, 2, 1);
    CacheAside four(servers, 4, 1);
    ours.read(all_keys(), window);
    ours.settle();
    one.read(all_keys(), window);
    one.settle();
    const auto misses = ours.router.stats().misses;

    bench::Comparison table(
        {.name = name,
         .unit = "thousand reads a second",
         .contenders = {"SerialRouter", "GET, 1 connection", "2 connections", "4 connections"}});
    const Keys keys = bench::KeySource(bench::Popularity::zipf, row_count).stream(reads);
    table.run_case(
        "100 bytes, Zipf 0.99, " + std::to_string(in_flight) + " in flight",
        {[&] { return ours.read(keys, in_flight); }, [&] { return one.read(keys, in_flight); },
         [&] { return two.read(keys, in_flight); }, [&] { return four.read(keys, in_flight); }});
    if (ours.router.stats().misses != misses) {
        throw std::runtime_error("some reads were not hits");
    }
    table.finish();
}

void cold_misses() {
    const Servers servers;
    Ours<std::string> ours(servers, "rows");
    CacheAside one(servers, 1, 1);
    CacheAside two(servers, 1, 2);
    CacheAside eight(servers, 1, 8);
    const auto cold = [&](auto& contender) -> bench::Round {
        return [&] {
            Keys keys = all_keys();
            keys.resize(20'000);
            servers.redis.cli({"FLUSHALL"});
            const double rate = contender.read(keys, window);
            contender.settle();
            return rate;
        };
    };
    bench::Comparison table({.name = "cold_misses",
                             .unit = "thousand reads a second",
                             .contenders = {"SerialRouter", "cache-aside, 1 connection",
                                            "2 connections", "8 connections"}});
    table.run_case("distinct keys, 256 in flight", {cold(ours), cold(one), cold(two), cold(eight)});
    table.finish();
}

void hot_row() {
    const Servers servers;
    Ours<std::int64_t> ours(servers, "stock");
    CacheAside theirs(servers, 1, 64, Statement::write);
    std::int64_t expected = 0;
    const auto decrements = [&](std::size_t count) {
        expected -= static_cast<std::int64_t>(count);
        return Keys(count, 1);
    };
    const auto decrement = [](std::optional<std::int64_t> stock) { return stock.value() - 1; };
    bench::Comparison table({.name = "hot_row",
                             .unit = "thousand durable decrements a second",
                             .contenders = {"SerialRouter", "a statement each, 64 connections"}});
    table.run_case("one row, 256 in flight",
                   {[&] {
                        return bench::rate_in_flight(ours.io, decrements(10'000), window,
                                                     [&](Key key, auto done) {
                                                         ours.router.async_update(key, decrement,
                                                                                  done);
                                                     }) /
                               1e3;
                    },
                    [&] { return theirs.decrement(decrements(1'000)); }});
    if (std::stoll(servers.postgres.sql("SELECT value FROM stock WHERE id = 1")) != expected) {
        throw std::runtime_error("a decrement was lost");
    }
    table.finish();
}

} // namespace

int main(int argc, char** argv) {
    return bench::run_main(argc, argv,
                           {{"redis_hits", [] { hits("redis_hits", window, 150'000); }},
                            {"redis_lone_hit", [] { hits("redis_lone_hit", 1, 3'000); }},
                            {"cold_misses", cold_misses},
                            {"hot_row", hot_row}});
}
