#include "hosted_cache.hpp"

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// A cache whose timeout is `never` shows that a failure comes at once: otherwise it hangs.

namespace redis_tests {

TEST_CASE("the first calls wait for the first connection") {
    const RedisServer server;
    server.freeze();
    Hosted redis(server.url());
    const Claim first = claim("k");
    auto lease = redis.start(redis.cache.lease({&first, 1}, 1h));
    CHECK(lease.wait_for(50ms) == std::future_status::timeout);
    server.resume();
    CHECK(lease.get().at(0).status == LeaseStatus::granted);
}

TEST_CASE("calls fail at once while the server is stopped, and work again once it starts") {
    RedisServer server;
    server.stop();
    Hosted redis(server.url());
    for (int outage = 0; outage < 2; ++outage) {
        CHECK_THAT(redis.failure(),
                   ContainsSubstring("127.0.0.1:" + std::to_string(server.port())));
        CHECK(eventually([&] { return redis.failure().find("refused") != std::string::npos; }));
        server.start();
        redis.await_up();
        redis.put("k", "v");
        server.crash();
    }
    CHECK_THAT(redis.await_event(EventKind::cache_error), ContainsSubstring("refused"));
}

TEST_CASE("each of a host's addresses gets its turn") {
    namespace redis = sr::detail::redis;
    struct Greeter final : redis::Stream {
        Greeter(const asio::any_io_executor& executor, std::string& outcome)
            : Stream(std::make_shared<redis::TurnQueue>(executor), nullptr), heard(&outcome) {
            unsent().push({"PING"});
        }
        std::size_t on_bytes(std::string_view bytes) override {
            *heard = bytes;
            close();
            return 0;
        }
        void on_lost(ErrorCode error) override { *heard = error.message(); }
        std::string* heard;
    };
    const auto greet = [](const std::vector<std::uint16_t>& ports, std::size_t first) {
        std::vector<asio::ip::tcp::endpoint> endpoints;
        endpoints.reserve(ports.size());
        for (const std::uint16_t port : ports) {
            endpoints.emplace_back(asio::ip::address_v4::loopback(), port);
        }
        asio::io_context context;
        std::string outcome;
        std::make_shared<Greeter>(context.get_executor(), outcome)->connect(endpoints, first);
        context.run();
        return outcome;
    };
    const support::Port closed;
    const RedisServer server;
    const RedisServer frozen;
    frozen.freeze();
    CHECK(greet({closed.number(), server.port()}, 0) == "+PONG\r\n");
    CHECK(greet({frozen.port(), server.port()}, 1) == "+PONG\r\n");
    CHECK_THAT(greet({closed.number(), closed.number()}, 0), ContainsSubstring("refused"));
}

TEST_CASE("a frozen server costs one timeout, not one for each call") {
    const RedisServer server;
    constexpr auto timeout = 200ms;
    std::optional<Hosted> redis;
    SECTION("frozen while connected") {
        redis.emplace(server.url(), timeout).await_up();
        server.freeze();
    }
    SECTION("frozen from the start") {
        server.freeze();
        redis.emplace(server.url(), timeout);
    }
    const auto start = std::chrono::steady_clock::now();
    constexpr int calls = 200;
    for (int call = 0; call < calls; ++call) {
        REQUIRE_THAT(redis->failure(), ContainsSubstring("timed out"));
    }
    CHECK(std::chrono::steady_clock::now() - start < calls * timeout / 2);
    server.resume();
    redis->await_up();
}

TEST_CASE("a reply that comes after its timeout reaches no other call") {
    const RedisServer server;
    support::Proxy proxy(server.port());
    const sr::RedisConnection connection(RedisServer::url(proxy.port()));
    Hosted patient(TextCache(connection, "test"));
    Hosted hasty(TextCache(connection, "test"), 20ms);
    patient.put("x", "value of x");
    patient.put("y", "value of y");

    proxy.silence(Traffic::replies);
    CHECK_THAT(failure_of([&] { hasty.get("x"); }), ContainsSubstring("timed out"));
    const std::string key = "y";
    auto read = patient.start(patient.cache.get_many({&key, 1}));
    proxy.heal();
    CHECK(read.get().at(0) == hit("value of y"));
}

TEST_CASE("a command whose reply is lost is not sent again") {
    const RedisServer server;
    support::Proxy proxy(server.port());
    Hosted redis(RedisServer::url(proxy.port()));
    redis.await_up();
    proxy.silence_replies_at("sr:test:k");
    const Claim lost = claim("k");
    auto lease = redis.start(redis.cache.lease({&lost, 1}, 1h));
    REQUIRE(eventually([&] { return server.cli({"DEL", "sr:test:k"}) == "1"; }));
    proxy.cut();
    proxy.heal();
    CHECK_THAT(failure_of([&] { lease.get(); }), ContainsSubstring("connection was lost"));
    redis.await_up();
    CHECK(calls_of(server, "set") == 1);
    CHECK_FALSE(redis.fill(lost, "stale"));
}

TEST_CASE("a call that timed out before it was sent is never sent") {
    const RedisServer server;
    server.freeze();
    const sr::RedisConnection connection(server.url());
    Hosted patient(TextCache(connection, "test"));
    Hosted hasty(TextCache(connection, "test"), 20ms);
    CHECK_THAT(failure_of([&] { hasty.mark(claim("k")); }), ContainsSubstring("timed out"));
    server.resume();
    CHECK(patient.lease(claim("k")) == LeaseStatus::granted);
}

TEST_CASE("calls do not queue without limit, and detach fails those that wait") {
    const RedisServer server;
    server.freeze();
    Hosted redis(server.url());
    const std::string key = "k";
    std::vector<std::future<std::vector<Found>>> reads(sr::detail::redis::Link::max_calls + 1);
    std::ranges::generate(reads, [&] { return redis.start(redis.cache.get_many({&key, 1})); });
    REQUIRE(eventually([&] {
        return std::ranges::any_of(
            reads, [](auto& read) { return read.wait_for(0s) == std::future_status::ready; });
    }));
    redis.cache.detach();
    std::ptrdiff_t refused = 0;
    std::ptrdiff_t detached = 0;
    for (auto& read : reads) {
        const std::string failure = failure_of([&] { read.get(); });
        refused += failure.ends_with("already waiting") ? 1 : 0;
        detached += failure.ends_with("not attached to a router") ? 1 : 0;
    }
    CHECK(refused == 1);
    CHECK(detached == std::ssize(reads) - 1);
    CHECK_THAT(redis.failure(), ContainsSubstring("not attached"));
}

TEST_CASE("routers share one connection, which outlives the first and closes with the last") {
    const RedisServer server;
    const support::Proxy proxy(server.port());
    const std::string url = RedisServer::url(proxy.port());
    std::optional<sr::RedisConnection> connection(url);
    {
        std::optional<Hosted> first(std::in_place, TextCache(*connection, "first"));
        Hosted second(TextCache(*connection, "second"));
        first->put("k", "1");
        second.put("k", "2");
        first.reset();
        CHECK(second.get("k") == hit("2"));
        CHECK(proxy.connections() == 1);
    }
    CHECK(eventually(
        [&] { return server.cli({"CLIENT", "LIST"}).find("serial_router") == std::string::npos; }));
    Hosted third(TextCache(*connection, "first"));
    connection.reset();
    CHECK(third.get("k") == hit("1"));
}

TEST_CASE("a cache serves one router, and may outlive its executor") {
    const RedisServer server;
    TextCache cache(server.url(), "test");
    for (const std::size_t steps : {0U, 1U, 2U, 3U, 5U, 8U}) {
        asio::io_context context;
        const sr::AdapterContext router{context.get_executor(), 1h, never, nullptr};
        cache.attach(router);
        CHECK_THROWS_AS(cache.attach(router), std::logic_error);
        for (std::size_t step = 0; step < steps; ++step) {
            context.run_one();
        }
        cache.detach();
    }
}

TEST_CASE("concurrent calls each get their own reply") {
    const RedisServer server;
    Hosted redis(server.url());
    std::vector<std::string> keys;
    for (int i = 0; i < 50; ++i) {
        keys.push_back(std::to_string(i));
        redis.put(keys.back(), keys.back());
    }
    std::vector<std::future<std::vector<Found>>> reads(2'000);
    for (std::size_t i = 0; i < reads.size(); ++i) {
        reads[i] = redis.start(redis.cache.get_many({&keys[i % keys.size()], 1}));
    }
    for (std::size_t i = 0; i < reads.size(); ++i) {
        REQUIRE(reads[i].get().at(0) == hit(keys[i % keys.size()]));
    }
}

} // namespace redis_tests
