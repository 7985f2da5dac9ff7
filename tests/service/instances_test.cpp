#include "service/fixture.hpp"
#include "support/redis_server.hpp"

#include <future>
#include <memory>

namespace shop {
namespace {

/// Starts them at once, so that they race to create the tables.
std::vector<std::unique_ptr<Instance>> start_together(std::size_t count,
                                                      const Arguments& arguments) {
    std::vector<std::future<std::unique_ptr<Instance>>> starting(count);
    for (auto& each : starting) {
        each =
            std::async(std::launch::async, [&] { return std::make_unique<Instance>(arguments); });
    }
    std::vector<std::unique_ptr<Instance>> instances;
    instances.reserve(count);
    for (auto& each : starting) {
        instances.push_back(each.get());
    }
    return instances;
}

/// Orders one each of two products until it is refused. Gives how often, and the last status.
std::pair<int, unsigned> order_until_refused(HttpClient client, int first, int second) {
    for (int placed = 0;; ++placed) {
        const Reply reply =
            client.request("POST", "/orders", order_body({{first, 1}, {second, 1}}));
        if (reply.status != 201) {
            return {placed, reply.status};
        }
    }
}

TEST_CASE("Instances on one Redis read each other's writes at once") {
    const support::RedisServer redis;
    const Arguments shared{"--store", empty_postgres().url(), "--cache", redis.url(),
                           "--no-outbox"};
    const auto instances =
        start_together(3, shared + GENERATE(Arguments{}, Arguments{"--near-cache"}));
    std::vector<HttpClient> clients;
    clients.reserve(instances.size());
    for (const auto& instance : instances) {
        check_error(clients.emplace_back(instance->port()).get("/products/1"), 404,
                    "no_such_product");
    }
    put(clients[0], 1, 30);
    for (std::int64_t left = 30; left > 0; --left) {
        for (HttpClient& client : clients) {
            CHECK(stock_of(client, 1) == left);
            CHECK(stock_of(client, 1) == left);
        }
        CHECK(purchase(clients[static_cast<std::size_t>(left % 3)], 1).status == 200);
    }
    CHECK(instances[0]->metric("serial_router_hits") >= 30);
}

TEST_CASE("Orders that name products in opposite orders neither deadlock nor oversell") {
    const support::RedisServer redis;
    const auto& postgres = empty_postgres();
    const auto instances = start_together(2, {"--store", postgres.url(), "--cache", redis.url()});
    HttpClient client = instances[0]->client();
    put(client, 1, 100);
    put(client, 2, 150);

    std::vector<std::future<std::pair<int, unsigned>>> buyers;
    for (const int side : {0, 1, 0, 1}) {
        buyers.push_back(std::async(std::launch::async, order_until_refused,
                                    instances[static_cast<std::size_t>(side)]->client(), 1 + side,
                                    2 - side));
    }
    int placed = 0;
    for (auto& buyer : buyers) {
        const auto [count, status] = buyer.get();
        placed += count;
        CHECK(status == 409);
    }
    CHECK(placed == 100);
    CHECK(stock_of(client, 1) == 0);
    CHECK(stock_of(client, 2) == 50);
    CHECK(postgres.sql("SELECT count(*) FROM orders") == "100");
}

TEST_CASE("Instances with a MemoryCache each follow one SQLite file through the outbox") {
    const support::TempDir directory;
    const auto instances = start_together(3, {"--store=sqlite:" + directory.file("shop.db")});
    HttpClient writer = instances[0]->client();
    HttpClient reader = instances[1]->client();
    check_error(reader.get("/products/1"), 404, "no_such_product");
    put(writer, 1, 1);
    CHECK(eventually([&] { return reader.get("/products/1").status == 200; }));
    CHECK(purchase(writer, 1).status == 200);
    check_error(purchase(reader, 1), 409, "too_few_left"); // Whatever its cache holds.
}

} // namespace
} // namespace shop
