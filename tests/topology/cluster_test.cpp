#include "redis/instance.hpp"
#include "support/redis_topologies.hpp"

#include <serial_router/testing/conformance.hpp>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

// A cluster takes seconds to start, so each case checks several things.

namespace redis_tests {
namespace {

using support::RedisCluster;

std::size_t slot_of(const std::string& key, const std::string& name = "test") {
    return sr::detail::redis::slot_of("sr:{}" + name + ':' + key);
}

/// The first number from `from` on whose key is on that node.
long key_on(const RedisCluster& cluster, std::size_t node, const std::string& name, long from = 0) {
    while (cluster.owner_of(slot_of(std::to_string(from), name)) != node) {
        ++from;
    }
    return from;
}

void check_contract(const RedisCluster& cluster, const sr::RedisOptions& options) {
    using namespace std::string_literals;
    const sr::testing::Samples<std::string, std::string> samples{
        .keys = {"", "{a}1", "}{\r\n\0*"s, std::string(5000, 'k')},
        .values = {"", "\365M\0\r\n"s, std::string(100'000, 'v')}};
    const auto report = sr::testing::check_cache(
        [&] { return TextCache(cluster.url(), "test", options); }, samples);
    INFO(report.text());
    CHECK(report.ok());
}

void check_braces_and_clear(RedisCluster& cluster) {
    Hosted redis(cluster.url());
    redis.start(redis.cache.clear()).get();
    std::vector<std::string> keys;
    std::vector<Found> expected;
    for (int i = 0; i < 100; ++i) {
        keys.push_back("{tenant}" + std::to_string(i % 90));
        expected.push_back(i % 2 == 0 ? hit(keys.back()) : Found{});
        if (i % 2 == 0 && i < 90) {
            redis.put(keys.back(), keys.back());
        }
    }
    CHECK((redis.start(redis.cache.get_many(keys)).get() == expected));
    CHECK(cluster.slot_of("sr:{}test:{tenant}1") == slot_of("{tenant}1"));
    for (std::size_t node = 0; node < RedisCluster::primaries; ++node) {
        CHECK_THAT(cluster[node].cli({"KEYS", "*"}), ContainsSubstring("{tenant}"));
    }
    redis.start(redis.cache.clear()).get();
    for (std::size_t node = 0; node < RedisCluster::primaries; ++node) {
        CHECK_THAT(cluster[node].cli({"KEYS", "*"}), !ContainsSubstring("{tenant}"));
        const std::string errors = cluster[node].cli({"INFO", "errorstats"});
        CHECK_THAT(errors, !ContainsSubstring("CROSSSLOT") && !ContainsSubstring("MOVED"));
    }
    CHECK(redis.events(EventKind::cache_error).empty());
}

/// Keys below 50 are cached, and every tenth has no row.
void check_mixed_batch(const RedisCluster& cluster) {
    rig::Store rows;
    std::vector<long> keys;
    std::vector<Row> expected;
    for (int i = 0; i < 110; ++i) {
        const int key = i % 100;
        keys.push_back(key);
        expected.push_back(key % 10 == 0 ? Row{} : Row{key});
        if (expected.back()) {
            rows.plant(key, key);
        }
    }
    Member a(rows, cluster.url(), timeless());
    Member b(rows, cluster.url(), timeless());
    b.router.get_many(std::span(keys).first(50));
    b.await_idle();

    const auto hold = a.store.hold_after(Op::load);
    auto read = a.router.async_get_many(keys, rig::later);
    hold.wait();
    b.router.put(77, -1);
    hold.release();
    CHECK((read.get() == expected));
    CHECK(a.store.calls(Op::load) == 1);
    a.await_idle();

    const auto before = b.router.stats().misses;
    expected[77] = -1;
    CHECK((b.router.get_many(keys) == expected));
    CHECK(b.router.stats().misses == before + 1);
}

void check_access(RedisCluster& cluster) {
    for (std::size_t node = 0; node < RedisCluster::primaries; ++node) {
        cluster[node].cli({"ACL", "SETUSER", "shop", "on", ">s3cret", "~sr:*", "+info", "+mget",
                           "+eval", "+evalsha", "+set", "+pexpire", "+unlink", "+time", "+scan"});
        cluster[node].cli({"ACL", "SETUSER", "shop", "+get", "+asking", "+cluster|slots",
                           "+cluster|info", "+client|tracking", "+pttl", "+exists"});
    }
    // One node is enough to find the others, and one that is down does no harm.
    const support::Port closed;
    const std::string hosts = "@127.0.0.1:" + std::to_string(closed.number()) +
                              ",localhost:" + std::to_string(cluster[0].port());
    Hosted redis(
        TextCache("redis+cluster://shop:s3cret" + hosts, "test", {.near_cache = sr::NearCache{}}));
    const std::string key = std::to_string(key_on(cluster, 2, "test"));
    redis.replace(key, "v");
    CHECK(redis.get(key) == hit("v"));
    CHECK(redis.get(key) == hit("v"));
    CHECK(redis.events(EventKind::cache_error).empty());

    CHECK_THAT(Hosted("redis+cluster://shop:wrong" + hosts).failure(),
               ContainsSubstring("wrong password"));
    CHECK_THAT(failure_of([&] { Hosted(cluster[0].url()).erase("{elsewhere}"); }),
               ContainsSubstring("use redis+cluster://"));
    const RedisServer lone;
    CHECK_THAT(Hosted("redis+cluster://127.0.0.1:" + std::to_string(lone.port())).failure(),
               ContainsSubstring("cluster support disabled"));
}

void check_marks_across_a_move(RedisCluster& cluster, Hosted& redis) {
    const std::size_t slot = slot_of("marked");
    const std::size_t to = (cluster.owner_of(slot) + 1) % RedisCluster::primaries;
    const Claim before = claim("marked");
    const Claim during = claim("marked");
    redis.mark(before);
    cluster.begin_move(slot, to);
    CHECK(redis.lease(claim("marked")) == LeaseStatus::marked);
    cluster.move_keys(slot, to);
    CHECK(redis.lease(claim("marked")) == LeaseStatus::marked);
    redis.mark(during);
    redis.unmark(before);
    CHECK(calls_of(cluster[to], "asking") == 2);
    cluster.finish_move(slot, to);
    CHECK(redis.lease(claim("marked")) == LeaseStatus::marked);
    redis.unmark(during);
    redis.put("marked", "v");
    CHECK(cluster[to].cli({"EXISTS", "sr:{}test:marked"}) == "1");
}

/// An entry goes to a node that loses its delete, here by never getting it, and comes back.
void check_return_of_an_entry(RedisCluster& cluster, Hosted& redis) {
    Hosted near(TextCache(cluster.url(), "test", {.near_cache = sr::NearCache{}}));
    const std::size_t slot = slot_of("roaming");
    const std::size_t home = cluster.owner_of(slot);
    redis.put("roaming", "old");
    REQUIRE(near.get("roaming") == hit("old"));
    cluster.move(slot, (home + 1) % RedisCluster::primaries);
    CHECK_FALSE(near.get("roaming"));
    CHECK_FALSE(redis.get("roaming"));
    cluster.begin_move(slot, home);
    cluster.move_keys(slot, home);
    CHECK_FALSE(redis.get("roaming"));
    cluster.finish_move(slot, home);
    REQUIRE(cluster[home].cli({"EXISTS", "sr:{}test:roaming"}) == "1");
    CHECK_FALSE(redis.get("roaming"));
    CHECK_FALSE(near.get("roaming"));
}

/// The source sends the key to a node that is not importing, which sends it back.
void check_nodes_that_disagree(RedisCluster& cluster) {
    const std::size_t slot = slot_of("disputed");
    RedisCluster::Node& source = cluster[cluster.owner_of(slot)];
    RedisCluster::Node& other = cluster[(cluster.owner_of(slot) + 1) % RedisCluster::primaries];
    Hosted hasty(cluster.url(), 400ms);
    Hosted patient(cluster.url());
    source.cli({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", other.id()});
    const Claim own = claim("disputed");
    auto mark = patient.start(patient.cache.mark({&own, 1}, 1h));
    CHECK_THROWS(hasty.erase("disputed"));
    CHECK_FALSE(rig::is_ready(mark));
    source.cli({"CLUSTER", "SETSLOT", std::to_string(slot), "STABLE"});
    mark.get();
    CHECK(patient.lease(claim("disputed")) == LeaseStatus::marked);
}

} // namespace

TEST_CASE("a cluster is a shared cache, whatever its keys look like", "[.topology]") {
    RedisCluster cluster;
    check_contract(cluster, {});
    check_contract(cluster, {.near_cache = sr::NearCache{}});
    check_braces_and_clear(cluster);
    check_mixed_batch(cluster);
    check_access(cluster);
}

TEST_CASE("while a slot migrates its marks hold and its entries are void", "[.topology]") {
    RedisCluster cluster;
    Hosted redis(cluster.url());
    check_marks_across_a_move(cluster, redis);
    check_return_of_an_entry(cluster, redis);
    check_nodes_that_disagree(cluster);
    CHECK(redis.events(EventKind::cache_error).empty());

    // A map with a hole may have left a node out.
    cluster[0].cli({"CLUSTER", "DELSLOTS", "0"});
    Hosted partial("redis+cluster://127.0.0.1:" + std::to_string(cluster[0].port()), 400ms);
    CHECK_THAT(failure_of([&] { partial.start(partial.cache.clear()).get(); }),
               ContainsSubstring("a primary for each slot"));
}

TEST_CASE("a node that is frozen or dead takes only its own keys with it", "[.topology]") {
    RedisCluster cluster;
    const long lost = key_on(cluster, 0, "stock");
    const long kept = key_on(cluster, 1, "stock");
    const rig::Store rows{{lost, 1}, {kept, 2}};
    rig::EventLog events;
    Member a(rows, cluster.url(), timeless([&](sr::Options& set) {
                 set.cache_timeout = 2s;
                 set.on_event = [&](const sr::Event& event) { events.add(event); };
             }));
    int stock = 2;
    const auto check_outage = [&] {
        for (int read = 0; read < 50; ++read) {
            REQUIRE(a.router.get_many({lost, kept}) == std::vector<Row>{1, stock});
        }
        auto refused = a.router.async_put(lost, 0, rig::later);
        CHECK_FALSE(a.router.put(kept, ++stock).invalidation_pending);
        CHECK(rig::error_of(refused) == sr::errc::cache_unavailable);
        CHECK(a.await_hit(kept) == stock);
    };
    REQUIRE(a.await_hit(lost) == 1);
    cluster[0].freeze();
    check_outage();
    cluster[0].resume();
    CHECK(a.await_hit(lost) == 1);
    cluster[0].crash();
    check_outage();
    CHECK(events.count(EventKind::cache_error) > 0);
    CHECK(events.count(EventKind::cache_down) == 0);

    Hosted redis(cluster.url());
    const std::vector claims{claim(std::to_string(key_on(cluster, 1, "test"))),
                             claim(std::to_string(key_on(cluster, 0, "test")))};
    std::vector<bool> failed;
    try {
        redis.start(redis.cache.mark(claims, 1h)).get();
    } catch (const sr::PartialFailure& failure) {
        failed = failure.failed();
    }
    CHECK(failed == std::vector{false, true});
    for (const std::size_t node : {1U, 2U}) {
        redis.put(std::to_string(key_on(cluster, node, "test", 1'000)), "v");
    }
    CHECK_THROWS_AS(redis.start(redis.cache.clear()).get(), sr::Error);
    for (const std::size_t node : {1U, 2U}) {
        CHECK_FALSE(redis.get(std::to_string(key_on(cluster, node, "test", 1'000))));
    }

    cluster[1].crash();
    cluster[2].crash();
    CHECK(
        eventually([&] { return a.router.get(kept) == stock && !a.router.stats().cache_in_use; }));
    CHECK_THAT(Hosted(cluster.url()).failure(), ContainsSubstring("refused"));
    a.router.close(0ms);
}

} // namespace redis_tests
