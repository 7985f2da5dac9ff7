#include "support/redis_topologies.hpp"
#include "topology/load.hpp"

#include <string>
#include <thread>

namespace redis_tests {
namespace {

using sr::testing::Consistency;

/// Three routers on one store, two of them with a near cache, under load.
struct Fleet {
    explicit Fleet(const std::string& url)
        : plain(rows, url, under_load()),
          near(rows, url, under_load(), {.near_cache = sr::NearCache{}}),
          small(rows, url, under_load(), {.near_cache = sr::NearCache{.max_entries = 3}}) {
        load.await_progress();
    }

    rig::Store rows;
    Member plain;
    Member near;
    Member small;
    Load load{{&plain, &near, &small}};
};

void await_fills(const RedisServer& server) {
    const int wanted = calls_of(server, "evalsha") + 30;
    REQUIRE(eventually([&] { return calls_of(server, "evalsha") >= wanted; }));
}

} // namespace

TEST_CASE("near caches keep their promise on links that are slow, silent and cut", "[.topology]") {
    sr::NearCache limits;
    SECTION("linearizable") {}
    SECTION("stale by at most the bound") {
        limits.max_staleness = 20ms;
    }
    const RedisServer redis;
    const rig::Store rows;
    Instance a(rows, redis, under_load(), {.near_cache = limits});
    Instance b(rows, redis, under_load(), {.near_cache = limits});
    Load load({&a, &b});
    for (Instance* unlucky : {&a, &b, &a, &b}) {
        unlucky->link.delay(2ms, Traffic::replies);
        load.await_progress();
        unlucky->link.silence(Traffic::replies);
        std::this_thread::sleep_for(60ms);
        unlucky->link.heal();
        load.await_progress();
        unlucky->link.cut();
        std::this_thread::sleep_for(20ms);
        unlucky->link.heal();
        load.await_progress();
    }
    load.judge(Consistency::linearizable, limits.max_staleness.value_or(0ms));
}

TEST_CASE("reads stay linearizable while their slots migrate back and forth", "[.topology]") {
    support::RedisCluster cluster;
    Fleet fleet(cluster.url());
    for (long move = 0; move < 2 * Load::keys; ++move) {
        const std::size_t slot = cluster.slot_of("sr:{}stock:" + std::to_string(move % Load::keys));
        const std::size_t to = (cluster.owner_of(slot) + (move < Load::keys ? 1 : 2)) % 3;
        cluster.begin_move(slot, to);
        fleet.load.await_progress(20);
        cluster.move_keys(slot, to);
        fleet.load.await_progress(20);
        cluster.finish_move(slot, to);
        fleet.load.await_progress(40);
    }
    CHECK(calls_of(cluster[0], "asking") + calls_of(cluster[1], "asking") > 0);
    fleet.load.judge(Consistency::linearizable);
}

TEST_CASE("reads stay fresh while a cluster's primaries fail over", "[.topology]") {
    support::RedisCluster cluster(2);
    for (const std::size_t node : {0U, 1U}) {
        long keys_there = 0;
        for (long key = 0; key < Load::keys; ++key) {
            const std::size_t slot = cluster.slot_of("sr:{}stock:" + std::to_string(key));
            keys_there += cluster.owner_of(slot) == node ? 1 : 0;
        }
        REQUIRE(keys_there > 0);
    }
    Fleet fleet(cluster.url());

    // The first replica misses the last writes, so it comes to power with stale entries.
    cluster[3].freeze();
    cluster[0].cli({"CLIENT", "KILL", "TYPE", "replica"});
    await_fills(cluster[0]);
    cluster[0].crash();
    cluster[3].resume();
    cluster[3].cli({"CLUSTER", "FAILOVER", "TAKEOVER"});
    await_fills(cluster[3]);
    fleet.load.await_progress();

    // The second takes over from a primary that stays up.
    cluster[4].cli({"CLUSTER", "FAILOVER"});
    cluster[1].await({"INFO"}, "role:slave");
    await_fills(cluster[4]);
    fleet.load.await_progress();
    fleet.load.judge(Consistency::fresh_after_acknowledgement);
}

TEST_CASE("reads stay fresh while a sentinel replaces a dead primary", "[.topology]") {
    RedisServer primary;
    const RedisServer replica;
    replica.follow(primary);
    const support::RedisSentinel sentinel(primary);
    Fleet fleet("redis+sentinel://" + sentinel.address() + "/shop");

    // The replica misses the last writes, so it comes to power with stale entries.
    REQUIRE(eventually([&] { return replica.cli({"DBSIZE"}) != "0"; }));
    replica.freeze();
    primary.cli({"CLIENT", "KILL", "TYPE", "replica"});
    await_fills(primary);
    primary.crash();
    replica.resume();
    support::redis_cli(sentinel.port(),
                       {"SENTINEL", "SET", "shop", "down-after-milliseconds", "2000"});
    await_fills(replica);
    fleet.load.await_progress();
    fleet.load.judge(Consistency::fresh_after_acknowledgement);
}

} // namespace redis_tests
