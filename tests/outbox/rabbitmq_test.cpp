#include "outbox/rabbitmq_server.hpp"
#include "outbox/routers.hpp"
#include "rabbitmq_queue/queue.hpp"

#include <future>
#include <vector>

namespace outbox_test {
namespace {

using RabbitQueue = rabbitmq::Queue<long>;
static_assert(sr::RetryQueue<RabbitQueue, long>);

RabbitMqServer& rabbitmq_server() {
    static RabbitMqServer server;
    return server;
}

rabbitmq::Broker broker_at(std::uint16_t port = rabbitmq_server().port()) {
    return {.host = "127.0.0.1", .port = port, .timeout = 2min};
}

void push(RabbitQueue& queue, const Skus& keys, std::chrono::milliseconds delay = 0ms) {
    queue.push(std::vector(keys.begin(), keys.end()), delay);
}

/// Receives and acknowledges until it has `count` different keys.
Skus take(RabbitQueue& queue, std::size_t count) {
    Skus taken;
    CHECK(eventually([&] {
        const sr::DeleteBatch<long> batch = queue.receive(700, 100ms);
        REQUIRE((batch.keys.size() <= 700 && !batch.everything));
        taken.insert(batch.keys.begin(), batch.keys.end());
        queue.acknowledge();
        return taken.size() >= count;
    }));
    return taken;
}

} // namespace

TEST_CASE("RabbitMQ: a delete that is acknowledged is gone, and any other comes again") {
    RabbitQueue heir{broker_at(), "redelivery"};
    {
        RabbitQueue first{broker_at(), "redelivery"};
        push(first, skus_through(2'000));
        CHECK(take(first, 2'000) == skus_through(2'000));
        push(first, {-1});
        CHECK(first.receive(8, 1min).keys == std::vector{-1L});
        CHECK(first.receive(8, 0ms).keys == std::vector{-1L});
    }
    CHECK(take(heir, 1) == Skus{-1});
}

TEST_CASE("RabbitMQ: a delayed delete is not early, and holds up no other") {
    RabbitQueue queue{broker_at(), "delays"};
    push(queue, {1}, 1h);
    push(queue, {2}, 1ms);
    CHECK(take(queue, 1) == Skus{2});
    const auto start = std::chrono::steady_clock::now();
    push(queue, {4}, 300ms);
    CHECK(take(queue, 1) == Skus{4});
    CHECK(std::chrono::steady_clock::now() - start >= 300ms);
}

TEST_CASE("RabbitMQ: a push returns only once it is confirmed, and the queue reconnects") {
    support::Proxy link{rabbitmq_server().port()};
    RabbitQueue queue{broker_at(link.port()), "confirms"};
    push(queue, {1});
    CHECK(queue.receive(8, 1min).keys == std::vector{1L});

    link.silence(support::Traffic::requests);
    auto unconfirmed = std::async(std::launch::async, [&] { push(queue, {2}); });
    CHECK(eventually([&] { return link.held_bytes(support::Traffic::requests) > 0; }));
    link.cut();
    CHECK_THROWS_WITH(unconfirmed.get(), ContainsSubstring("RabbitMQ"));
    CHECK_THROWS_WITH(queue.receive(8, 1min), ContainsSubstring("RabbitMQ"));

    link.heal();
    push(queue, {3});
    CHECK(take(queue, 2) == Skus{1, 3});
}

TEST_CASE("RabbitMQ: deletes outlive a crash of the broker") {
    RabbitQueue queue{broker_at(), "durable"};
    push(queue, {1});
    push(queue, {2}, 500ms);
    rabbitmq_server().crash();
    rabbitmq_server().start();
    CHECK(take(queue, 2) == Skus{1, 2});
    CHECK_NOTHROW(push(queue, {3})); // On a connection that the crash has ended.
}

TEST_CASE("RabbitMQ: a message that cannot be read gives everything") {
    RabbitQueue queue{broker_at(), "unreadable"};
    (void)queue.receive(8, 0ms);
    rabbitmq::Channel{broker_at()}.publish("unreadable", std::vector<std::string>{"junk"});
    CHECK(queue.receive(8, 1min).everything);
    queue.acknowledge();
    push(queue, {1});
    CHECK(take(queue, 1) == Skus{1});
}

TEST_CASE("RabbitMQ: a refusal names its cause, and not the password") {
    rabbitmq::Broker broker = broker_at();
    CHECK_THROWS_WITH(rabbitmq::Channel{broker}.publish("absent", std::vector<std::string>{"x"}),
                      ContainsSubstring("did not take"));
    broker.password = "hunter2";
    CHECK_THROWS_WITH(RabbitQueue(broker, "refused").receive(8, 0ms),
                      ContainsSubstring("ACCESS_REFUSED") && !ContainsSubstring("hunter2"));
}

TEST_CASE("RabbitMQ: a delete that one router cannot deliver outlives it, and another does") {
    Shop shop{sqlite};
    shop.fill(1);
    const support::RedisServer redis;
    RedisRouter router{shop.stock, Redis{redis.url(), "stock"}, timeless()};
    REQUIRE(eventually([&] { return hits_all(router, 1, 0); }));
    const rabbitmq::Broker broker = broker_at();
    {
        const support::Port closed;
        RedisRouter cut_off{shop.stock, Redis{support::RedisServer::url(closed.number()), "stock"},
                            timeless()};
        const sr::Relay relay{cut_off, RabbitQueue{broker, "stock"}};
        CHECK(cut_off.put(1, 1, 2s).invalidation_pending);
    }
    CHECK(hits_all(router, 1, 0));

    const sr::Relay relay{router, rabbitmq::Queue<long>{broker, "stock"}};
    CHECK(eventually([&] { return hits_all(router, 1, 1); }));
}

} // namespace outbox_test
