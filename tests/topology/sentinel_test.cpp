#include "redis/hosted_cache.hpp"
#include "support/redis_topologies.hpp"

#include <chrono>
#include <string>
#include <thread>

namespace redis_tests {

TEST_CASE("a cache leaves a primary that is replaced while it runs, for good", "[.topology]") {
    using sr::detail::redis::Sentinels;
    const RedisServer first;
    const RedisServer second;
    second.follow(first);
    support::RedisSentinel sentinel(first);
    // The same sentinel at two addresses, of which the one in use goes silent.
    support::Proxy detour(sentinel.port());
    const support::Port ignorant_port;
    const std::string url = "redis+sentinel://127.0.0.1:" + std::to_string(detour.port()) + ',' +
                            sentinel.address() +
                            ",127.0.0.1:" + std::to_string(ignorant_port.number()) + "/shop/2";
    Hosted redis(url);
    redis.put("k", "old");
    redis.mark(claim("marked"));
    second.await({"-n", "2", "DBSIZE"}, "2");
    detour.silence();

    const auto began = std::chrono::steady_clock::now();
    REQUIRE(eventually([&] {
        return failure_of<std::exception>(
                   [&] { support::redis_cli(sentinel.port(), {"SENTINEL", "FAILOVER", "shop"}); })
            .empty();
    }));
    REQUIRE(
        eventually([&] { return sentinel.output().find("+promoted-slave") != std::string::npos; }));
    Hosted("redis+sentinel://" + sentinel.address() + "/shop/2").await_up();
    CHECK(std::chrono::steady_clock::now() - began > Sentinels::changeover);
    CHECK(eventually([&] {
        return redis.has_reported("the primary is now 127.0.0.1:" + std::to_string(second.port()));
    }));
    redis.await_up();
    CHECK_FALSE(redis.get("k"));
    CHECK(redis.lease(claim("marked")) == LeaseStatus::marked);
    redis.put("new", "v");
    CHECK(second.cli({"-n", "2", "EXISTS", "sr:test:new"}) == "1");

    // The only sentinel that is left has heard of no failover, and names another primary.
    const RedisServer other;
    const RedisServer replica;
    replica.follow(other);
    const support::RedisSentinel ignorant(other, "port " + std::to_string(ignorant_port.number()));
    detour.cut();
    sentinel.crash();
    // Time for a round of all three, and for the cache to be misled.
    REQUIRE(eventually([&] { return redis.has_reported("no server says"); }));
    std::this_thread::sleep_for(2 * Sentinels::patience);
    CHECK(redis.get("new") == hit("v"));
}

TEST_CASE("sentinels have a password of their own, and their faults are named", "[.topology]") {
    const RedisServer primary;
    const RedisServer replica;
    replica.follow(primary);
    support::RedisSentinel sentinel(primary, "requirepass s3cret");
    const std::string url = "redis+sentinel://" + sentinel.address();
    const auto failure = [&](const std::string& path, const std::string& password) {
        return Hosted(TextCache(url + path, "test", {.sentinel_password = password})).failure();
    };
    CHECK(failure("/shop", "s3cret").empty());
    CHECK_THAT(failure("/shop", ""), ContainsSubstring("needs a password"));
    CHECK_THAT(failure("/other", "s3cret"), ContainsSubstring("No such master"));

    sentinel.crash();
    Hosted early(TextCache(url + "/shop", "test", {.sentinel_password = "s3cret"}));
    CHECK_THAT(early.failure(), ContainsSubstring("refused"));
    sentinel.start();
    early.await_up();
}

} // namespace redis_tests
