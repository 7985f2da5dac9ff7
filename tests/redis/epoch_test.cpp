#include "hosted_cache.hpp"

#include <string>
#include <thread>
#include <vector>

namespace redis_tests {

TEST_CASE("from an old snapshot, entries and leases are void and marks hold") {
    RedisServer server;
    SECTION("of a lone server") {}
    SECTION("of a primary, whose snapshot holds its replication id") {
        RedisServer().follow(server);
    }
    Hosted redis(server.url());
    const Claim lease = claim("leased");
    redis.put("cached", "old");
    REQUIRE(redis.lease(lease) == LeaseStatus::granted);
    redis.mark(claim("marked"));
    server.cli({"SAVE"});
    redis.erase("cached");
    redis.erase("leased");
    server.crash();
    server.start();
    REQUIRE(server.cli({"DBSIZE"}) == "3");

    // The very first read of each connection, old and new.
    Found found;
    REQUIRE(eventually([&] { return failure_of([&] { found = redis.get("cached"); }).empty(); }));
    CHECK_FALSE(found);
    CHECK_FALSE(Hosted(server.url()).get("cached"));

    CHECK_FALSE(redis.fill(lease, "old"));
    CHECK(redis.lease(claim("marked")) == LeaseStatus::marked);
    redis.put("cached", "new");
    redis.put("leased", "new");
    CHECK(redis.get("cached") == hit("new"));
    CHECK(redis.events(EventKind::unreadable_entry).empty());
}

TEST_CASE("a new replication id is noticed while the connection stays up") {
    const RedisServer server({"--enable-debug-command", "yes"});
    const support::Proxy proxy(server.port());
    Hosted redis(RedisServer::url(proxy.port()));
    const Claim lease = claim("leased");
    redis.put("k", "old");
    redis.lease(lease);
    REQUIRE(redis.get("k"));
    change_replication_id(server);
    CHECK_FALSE(redis.get("k"));
    CHECK_FALSE(redis.fill(lease, "old"));
    CHECK(proxy.connections() == 1);
}

TEST_CASE("a read that is overtaken by a new epoch is a miss") {
    const RedisServer server({"--enable-debug-command", "yes"});
    support::Proxy proxy(server.port());
    Hosted redis(RedisServer::url(proxy.port()));
    const std::string key = "k";
    // A read goes without an INFO only if it closely follows one, so try several.
    for (int round = 0; round < 10; ++round) {
        redis.put(key, "old");
        for (int read = 0; read <= round; ++read) {
            REQUIRE(redis.get(key));
        }
        proxy.silence(Traffic::requests);
        auto read = redis.start(redis.cache.get_many({&key, 1}));
        change_replication_id(server);
        proxy.heal();
        REQUIRE_FALSE(read.get().at(0));
    }
}

TEST_CASE("an entry that a failover brings back is never read") {
    const RedisServer first;
    const RedisServer second;
    second.follow(first);
    Hosted redis(first.url());
    redis.put("k", "old");
    REQUIRE(eventually([&] { return second.cli({"DBSIZE"}) == "1"; }));
    second.cli({"REPLICAOF", "NO", "ONE"});
    redis.erase("k");
    CHECK_FALSE(Hosted(second.url()).get("k"));

    first.follow(second);
    REQUIRE(first.cli({"DBSIZE"}) == "1");
    SECTION("from the demoted server") {
        CHECK_THAT(failure_of([&] { redis.get("k"); }), ContainsSubstring("replica"));
    }
    SECTION("from the same server, promoted again") {
        first.cli({"REPLICAOF", "NO", "ONE"});
        Found found;
        REQUIRE(eventually([&] { return failure_of([&] { found = redis.get("k"); }).empty(); }));
        CHECK_FALSE(found);
    }
}

TEST_CASE("a replica takes no mark, even a writable one, until it is promoted") {
    const RedisServer server({"--replica-read-only", "no"});
    const support::Port absent_primary;
    Hosted redis(server.url());
    redis.await_up();
    server.cli({"REPLICAOF", "127.0.0.1", std::to_string(absent_primary.number())});
    std::this_thread::sleep_for(EpochTrust::term);
    CHECK_THAT(failure_of([&] { redis.mark(claim("k")); }), ContainsSubstring("replica"));
    CHECK_THAT(Hosted(server.url()).failure(), ContainsSubstring("replica"));
    server.cli({"REPLICAOF", "NO", "ONE"});
    redis.await_up();
    redis.put("k", "v");
}

TEST_CASE("an epoch is trusted for one term from when it was asked for") {
    const auto asked = sr::detail::redis::Clock::now();
    EpochTrust trust;
    CHECK_FALSE(trust.lasts(asked));
    CHECK_FALSE(trust.will_last(asked));
    trust.note_question(asked);
    CHECK_FALSE(trust.lasts(asked));
    trust.confirm({}, asked);
    CHECK(trust.lasts(asked + EpochTrust::term - 1ns));
    CHECK_FALSE(trust.lasts(asked + EpochTrust::term));
    CHECK(trust.will_last(asked));
    trust.note_round_trip(EpochTrust::term / 2);
    CHECK_FALSE(trust.will_last(asked));

    trust.revoke(asked + 1ns);
    CHECK_FALSE(trust.lasts(asked + 2ns));
    trust.confirm({}, asked);
    CHECK_FALSE(trust.lasts(asked + 2ns));
    trust.confirm({}, asked + 1ns);
    CHECK(trust.lasts(asked + 2ns));
}

} // namespace redis_tests
