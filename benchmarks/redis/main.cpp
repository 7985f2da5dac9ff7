#include "support/main.hpp"
#include "redis/contenders.hpp"
#include "redis/costs.hpp"
#include "support/comparison.hpp"
#include "support/redis_topologies.hpp"

namespace redis_bench {
namespace {

struct Hits {
    std::string name;
    std::size_t reads;
    std::size_t in_flight = window;
    std::size_t rows = row_count;
    std::size_t bytes = 100;
    std::optional<sr::NearCache> near_cache = std::nullopt;
};

void hits(const Hits& work) {
    const Servers servers(work.rows, work.bytes);
    Ours<std::string> ours(servers, "rows", {.near_cache = work.near_cache});
    CacheAside one(servers, 1, 1);
    CacheAside two(servers, 2, 1);
    CacheAside four(servers, 4, 1);
    ours.warm(all_keys(work.rows));
    one.warm(all_keys(work.rows));

    bench::Comparison table(
        {.name = work.name,
         .unit = "thousand reads a second",
         .contenders = {"SerialRouter", "GET, 1 connection", "2 connections", "4 connections"}});
    const Keys keys = bench::KeySource(bench::Popularity::zipf, work.rows).stream(work.reads);
    const auto theirs = [&](CacheAside& contender) -> bench::Round {
        return [&] { return contender.read(keys, work.in_flight); };
    };
    table.run_case(
        std::to_string(work.bytes) + " bytes, Zipf 0.99, " + std::to_string(work.in_flight) +
            " in flight",
        {[&] { return ours.hit(keys, work.in_flight); }, theirs(one), theirs(two), theirs(four)});
    table.finish();
}

void hot_key_redis_load() {
    const Servers servers(1);
    Ours<std::string> ours(servers, "rows", {.near_cache = sr::NearCache{}});
    CacheAside theirs(servers, 1, 1);
    ours.warm({0});
    theirs.warm({0});
    // Enough reads for many ticks of the clock by which Redis is charged.
    const Keys many(2'000'000);
    const Keys fewer(200'000);
    const Nodes nodes{&servers.redis};
    bench::Comparison table({.name = "hot_key_redis_load",
                             .unit = "nanoseconds of Redis's CPU time per read",
                             .contenders = {"SerialRouter", "a GET each"},
                             .better = bench::Better::lower,
                             .rounds = 5});
    table.run_case(
        "one key, 256 in flight",
        {[&] { return 1e3 * cost_of(nodes, many.size(), [&] { ours.hit(many); }).redis; },
         [&] {
             return 1e3 * cost_of(nodes, fewer.size(), [&] { theirs.read(fewer, window); }).redis;
         }});
    table.finish();
}

void cluster_hits() {
    const support::RedisCluster cluster;
    const Servers servers;
    Ours<std::string> on_three(servers, "rows", cluster.url());
    Ours<std::string> on_one(servers, "rows");
    on_three.warm(all_keys());
    on_one.warm(all_keys());
    const Keys keys = bench::KeySource(bench::Popularity::zipf, row_count).stream(150'000);
    bench::Comparison table({.name = "cluster_hits",
                             .unit = "thousand reads a second",
                             .contenders = {"three nodes", "one Redis"}});
    table.run_case("100 bytes, Zipf 0.99, 256 in flight",
                   {[&] { return on_three.hit(keys); }, [&] { return on_one.hit(keys); }});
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
} // namespace redis_bench

int main(int argc, char** argv) {
    using namespace redis_bench;
    const sr::NearCache near;
    return bench::run_main(
        argc, argv,
        {{"redis_hits", [] { hits({.name = "redis_hits", .reads = 150'000}); }},
         {"redis_lone_hit",
          [] { hits({.name = "redis_lone_hit", .reads = 3'000, .in_flight = 1}); }},
         {"near_hits", [&] { hits({.name = "near_hits", .reads = 150'000, .near_cache = near}); }},
         {"near_hits_large",
          [&] {
              hits({.name = "near_hits_large",
                    .reads = 50'000,
                    .rows = 10'000,
                    .bytes = 4'096,
                    .near_cache = near});
          }},
         {"hot_key_redis_load", hot_key_redis_load},
         {"cluster_hits", cluster_hits},
         {"redis_costs", redis_costs},
         {"cold_misses", cold_misses},
         {"hot_row", hot_row}});
}
