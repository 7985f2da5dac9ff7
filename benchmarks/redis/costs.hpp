#pragma once

// The CPU time of each kind of call, from which docs/sizing.md calculates.

#include "redis/contenders.hpp"
#include "support/redis_topologies.hpp"

#include <ctime>
#include <functional>
#include <iomanip>
#include <iostream>

namespace redis_bench {

using Nodes = std::vector<const support::RedisServer*>;

/// Per call: microseconds of CPU time, and bytes to and from Redis.
struct Cost {
    double client = 0;
    double redis = 0;
    double bytes = 0;
};

inline Cost spent_so_far(const Nodes& nodes) {
    Cost spent{.client = 1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
    for (const support::RedisServer* node : nodes) {
        const std::string info = node->cli({"INFO", "cpu", "stats"});
        const auto field = [&](const std::string& name) {
            return std::stod(info.substr(info.find(name + ':') + name.size() + 1));
        };
        spent.redis += 1e6 * (field("used_cpu_sys") + field("used_cpu_user"));
        spent.bytes += field("total_net_input_bytes") + field("total_net_output_bytes");
    }
    return spent;
}

inline Cost cost_of(const Nodes& nodes, std::size_t calls, const std::function<void()>& work) {
    const Cost before = spent_so_far(nodes);
    work();
    const Cost after = spent_so_far(nodes);
    const auto count = static_cast<double>(calls);
    return {(after.client - before.client) / count, (after.redis - before.redis) / count,
            (after.bytes - before.bytes) / count};
}

inline Cost print_cost(const std::string& label, const Nodes& nodes, std::size_t calls,
                       const std::function<void()>& work) {
    const Cost cost = cost_of(nodes, calls, work);
    std::cout << std::fixed << std::setprecision(2) << std::left << std::setw(44) << label
              << std::right << std::setw(12) << cost.client << std::setw(12) << cost.redis
              << std::setw(12) << cost.bytes << '\n'
              << std::flush;
    return cost;
}

/// Returns the cost of a hit.
inline Cost print_costs(const std::string& place, const Servers& servers, const Nodes& nodes,
                        const std::string& url, const Keys& popular) {
    const Keys distinct = all_keys();
    Ours<std::string> plain(servers, "rows", url);
    print_cost(place + ": miss", nodes, distinct.size(), [&] {
        plain.read(distinct, window);
        plain.settle();
    });
    const Cost hit =
        print_cost(place + ": hit", nodes, popular.size(), [&] { plain.hit(popular); });

    for (const auto& [label, limits] :
         {std::pair(": near hit", sr::NearCache{}),
          std::pair(": near hit, 100 ms stale",
                    sr::NearCache{.max_staleness = std::chrono::milliseconds{100}})}) {
        Ours<std::string> near(servers, "rows", url, {.near_cache = limits});
        near.warm(distinct);
        print_cost(place + label, nodes, popular.size(), [&] { near.hit(popular); });
    }

    // A guard is a write's mark and unmark, with no database between them.
    const Keys written(distinct.begin(), distinct.begin() + 50'000);
    print_cost(place + ": mark and unmark", nodes, written.size(), [&] {
        bench::rate_in_flight(plain.io, written, window, [&](Key key, auto done) {
            plain.router.async_begin_write(key,
                                           [done](const std::exception_ptr& error, auto guard) {
                                               error ? done(error) : guard.async_committed(done);
                                           });
        });
    });
    return hit;
}

inline void redis_costs() {
    support::RedisCluster cluster;
    const Servers servers;
    const Keys popular = bench::KeySource(bench::Popularity::zipf, row_count).stream(1'000'000);
    std::cout << "\nredis_costs: per call, with 100 bytes and 256 in flight\n"
              << std::setw(56) << "client, us" << std::setw(12) << "Redis, us" << std::setw(12)
              << "bytes" << '\n';
    CacheAside theirs(servers, 1, 1);
    theirs.warm(all_keys());
    const Cost bare = print_cost("a GET each", {&servers.redis}, popular.size(),
                                 [&] { theirs.read(popular, window); });
    const Cost hit =
        print_costs("one Redis", servers, {&servers.redis}, servers.redis.url(), popular);
    print_costs("three nodes", servers, {&cluster[0], &cluster[1], &cluster[2]}, cluster.url(),
                popular);
    std::cout << "ratio redis_costs " << bare.redis / hit.redis << '\n';
}

} // namespace redis_bench
