#include "redis/instance.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace redis_tests {
namespace {

/// A reader that has a copy of "k", which is "old", and a writer with no near cache.
struct Copied {
    explicit Copied(sr::NearCache limits = {}, milliseconds timeout = never)
        : reader(TextCache(RedisServer::url(link.port()), "test", {.near_cache = limits}),
                 timeout) {
        writer.put("k", "old");
        reader.await_up();
        REQUIRE(reader.get("k") == hit("old"));
        server.cli({"CONFIG", "RESETSTAT"});
    }

    RedisServer server{{"--enable-debug-command", "yes"}};
    support::Proxy link{server.port()};
    Hosted writer{server.url()};
    Hosted reader;
};

std::vector<std::string> put_many(Hosted& cache, int count, std::size_t size) {
    std::vector<std::string> keys;
    for (int i = 0; i < count; ++i) {
        cache.put(keys.emplace_back(std::to_string(i)), std::string(size, 'v'));
    }
    return keys;
}

} // namespace

TEST_CASE("a batch of copies costs one command, and no value crosses twice", "[.topology]") {
    Copied near;
    const auto keys = put_many(near.writer, 20, 10);
    const auto first = near.reader.start(near.reader.cache.get_many(keys)).get();
    near.server.cli({"CONFIG", "RESETSTAT"});
    CHECK(near.reader.start(near.reader.cache.get_many(keys)).get() == first);
    CHECK(first == std::vector(20, hit("vvvvvvvvvv")));
    CHECK(calls_of(near.server, "exists") == 1);
    CHECK(calls_of(near.server, "mget") == 0);
    CHECK_FALSE(near.reader.cache.has_local_copies());
    CHECK_FALSE(near.reader.cache.get_local("k"));
}

TEST_CASE("a read waits for an invalidation that is on its way", "[.topology]") {
    Copied near;
    near.link.silence(Traffic::replies);
    near.writer.replace("k", "new");
    const std::string key = "k";
    auto read = near.reader.start(near.reader.cache.get_many({&key, 1}));
    REQUIRE(eventually([&] { return rig::is_ready(read) || calls_of(near.server, "exists") > 0; }));
    near.link.heal();
    CHECK(read.get().at(0) == hit("new"));
}

TEST_CASE("a copy ends with whatever Redis would not tell of by its key", "[.topology]") {
    Copied near;
    SECTION("a flush") {
        near.server.cli({"FLUSHALL"});
    }
    SECTION("a new epoch") {
        change_replication_id(near.server);
    }
    SECTION("a lost connection") {
        near.link.cut();
        near.writer.erase("k");
        near.link.heal();
        near.reader.await_up();
    }
    SECTION("the entry's expiry") {
        near.server.cli({"DEBUG", "SET-ACTIVE-EXPIRE", "0"});
        near.server.cli({"PEXPIRE", "sr:test:k", "300"});
        near.reader.get("k");
        std::this_thread::sleep_for(302ms);
    }
    CHECK_FALSE(near.reader.get("k"));
}

TEST_CASE("a cache's own fill, which Redis does not track, leaves no copy", "[.topology]") {
    Copied near;
    near.reader.replace("k", "own");
    near.writer.replace("k", "other");
    CHECK(near.reader.get("k") == hit("other"));
    near.reader.start(near.reader.cache.clear()).get();
    CHECK_FALSE(near.reader.get("k"));
}

TEST_CASE("a near cache that may not do its work says why", "[.topology]") {
    const RedisServer server;
    const std::string command = GENERATE("client|tracking", "pttl");
    server.cli({"ACL", "SETUSER", "default", "-" + command});
    CHECK_THAT(Hosted(TextCache(server.url(), "test", {.near_cache = sr::NearCache{}})).failure(),
               ContainsSubstring(command));
}

TEST_CASE("copies are bounded in number and in bytes", "[.topology]") {
    sr::NearCache limits{.max_staleness = 1h};
    SECTION("number") {
        limits.max_entries = 10;
    }
    SECTION("bytes") {
        limits.max_bytes = 10'500;
    }
    Copied near(limits);
    const auto keys = put_many(near.writer, 50, 1'000);
    near.reader.start(near.reader.cache.get_many(keys)).get();
    const auto copies = std::ranges::count_if(
        keys, [&](const auto& key) { return near.reader.cache.get_local(key).has_value(); });
    CHECK(copies > 5);
    CHECK(copies <= 10);
}

TEST_CASE("within max_staleness a copy needs no round trip, and still hears of writes",
          "[.topology]") {
    Copied near({.max_staleness = 1h});
    CHECK(near.reader.cache.has_local_copies());
    CHECK(near.reader.cache.get_local("k") == hit("old"));
    CHECK(calls_of(near.server, "exists") + calls_of(near.server, "mget") == 0);
    near.writer.erase("k");
    CHECK(eventually([&] { return !near.reader.cache.get_local("k"); }));
}

TEST_CASE("past max_staleness a copy needs proof again", "[.topology]") {
    constexpr auto bound = 100ms;
    Copied near({.max_staleness = bound});
    near.link.silence();
    std::this_thread::sleep_for(bound);
    CHECK_FALSE(near.reader.cache.get_local("k"));
    near.link.heal();
    CHECK(eventually([&] { return near.reader.get("k") && near.reader.cache.get_local("k"); }));
    CHECK(calls_of(near.server, "mget") == 0);
}

TEST_CASE("a cache's own change ends its copies before Redis says so", "[.topology]") {
    const RedisServer server;
    support::Proxy link(server.port());
    const sr::RedisConnection connection(RedisServer::url(link.port()),
                                         {.near_cache = sr::NearCache{.max_staleness = 1h}});
    Hosted reader(TextCache(connection, "test"));
    Hosted hasty(TextCache(connection, "test"), 20ms);
    reader.put("copied", "old");
    reader.put("on its way", "old");
    REQUIRE(reader.get("copied"));
    REQUIRE(reader.cache.get_local("copied"));

    // Redis does not know the delete's script, so it has nothing to tell. The delete times out
    // before the read has its reply.
    link.silence(Traffic::replies);
    const std::vector<std::string> keys{"copied", "on its way"};
    auto read = reader.start(reader.cache.get_many(std::span(keys).last(1)));
    REQUIRE(eventually([&] { return calls_of(server, "pttl") == 2; }));
    CHECK_THROWS(hasty.start(hasty.cache.erase_many(keys)).get());
    CHECK_FALSE(reader.cache.get_local("copied"));
    link.heal();
    CHECK(read.get().at(0) == hit("old"));
    CHECK_FALSE(reader.cache.get_local("on its way"));
}

TEST_CASE("a router with a copy never gives the old value after trouble on its link",
          "[.topology]") {
    const RedisServer redis;
    const rig::Store rows{{1, 10}};
    const auto options = timeless([](sr::Options& set) { set.cache_timeout = 300ms; });
    Instance a(rows, redis, options, {.near_cache = sr::NearCache{}});
    Instance b(rows, redis, timeless());
    REQUIRE(eventually([&] { return a.router.get(1) == 10 && calls_of(redis, "exists") > 0; }));
    SECTION("closed, and opened again") {
        a.link.cut();
        b.router.put(1, 9);
        a.link.heal();
    }
    SECTION("silent") {
        a.link.silence();
        b.router.put(1, 9);
    }
    CHECK(a.router.get(1) == 9);
    a.link.heal();
    CHECK(a.await_hit(1) == 9);
}

TEST_CASE("the manual's near caches", "[.topology]") {
    const RedisServer redis;
    const std::string url = redis.url();
    using Cache = sr::RedisCache<long, int>;

    Cache exact{url, "stock", {.near_cache = sr::NearCache{}}};
    Cache quick{url, "prices", {.near_cache = sr::NearCache{.max_staleness = 50ms}}};

    CHECK_FALSE(exact.has_local_copies());
    CHECK(quick.has_local_copies());
}

TEST_CASE("caches on one connection each have copies of their own", "[.topology]") {
    const RedisServer server;
    const sr::RedisConnection connection(server.url(), {.near_cache = sr::NearCache{}});
    Hosted first(TextCache(connection, "first"));
    Hosted second(TextCache(connection, "second"));
    first.put("k", "1");
    second.put("k", "2");
    for (int round = 0; round < 2; ++round) {
        CHECK(first.get("k") == hit("1"));
        CHECK(second.get("k") == hit("2"));
    }
    CHECK(calls_of(server, "pttl") == 2);
    server.cli({"DEL", "sr:second:k"});
    CHECK(first.get("k") == hit("1"));
    CHECK_FALSE(second.get("k"));
}

TEST_CASE("a router with max_staleness hits on the caller's thread, and reads its own writes",
          "[.topology]") {
    const RedisServer redis;
    const rig::Store rows{{1, 0}};
    Instance a(rows, redis, timeless(), {.near_cache = sr::NearCache{.max_staleness = 1h}});
    for (int stock = 1; stock <= 20; ++stock) {
        a.router.put(1, stock);
        REQUIRE(a.router.get(1) == stock);
        a.await_idle();
        REQUIRE(a.router.get(1) == stock);
    }
    a.link.silence();
    CHECK(a.router.get(1) == 20);
}

} // namespace redis_tests
