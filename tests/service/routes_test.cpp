#include "service/fixture.hpp"
#include "support/mariadb_server.hpp"
#include "support/redis_server.hpp"
#include "support/redis_topologies.hpp"

#include <csignal>

namespace shop {
namespace {

void check_products(HttpClient& client) {
    check_error(client.get("/products/1"), 404, "no_such_product");
    const std::string kettle = R"({"id":1,"name":"Kettle","price_cents":2500,"stock":10})";
    const Reply stored = client.request("PUT", "/products/1", product_body(10));
    CHECK(stored.status == 200);
    CHECK(stored.body == kettle);
    CHECK(stored.headers.at("Content-Type") == "application/json");
    CHECK_FALSE(stored.headers.contains("Invalidation-Pending"));
    CHECK(client.get("/products/1").body == kettle);
    CHECK(client.request("POST", "/products/1/refresh").body == kettle);
    CHECK(client.get("/products?ids=1,2%2C1").body == '[' + kettle + ",null," + kettle + ']');

    const std::string extreme = R"({"id":9223372036854775807,"name":"'); -- \"é😀\"\r\n?",)"
                                R"("price_cents":9223372036854775807,"stock":0})";
    CHECK(client.request("PUT", "/products/9223372036854775807", extreme).status == 200);
    CHECK(client.request("POST", "/products/9223372036854775807/refresh").body == extreme);

    CHECK(client.request("DELETE", "/products/1").status == 204);
    CHECK(client.request("DELETE", "/products/1").status == 204);
    check_error(client.get("/products/1"), 404, "no_such_product");
    check_error(client.request("POST", "/products/1/refresh"), 404, "no_such_product");
}

void check_purchases(HttpClient& client) {
    put(client, 2, 5);
    CHECK(purchase(client, 2, 3).number("stock") == 2);
    check_error(purchase(client, 2, 3), 409, "too_few_left");
    check_error(purchase(client, 2, INT64_MAX), 409, "too_few_left");
    CHECK(stock_of(client, 2) == 2);
    CHECK(purchase(client, 2, 2).number("stock") == 0);
    check_error(purchase(client, 99), 404, "no_such_product");
    check_error(client.get("/products/99"), 404, "no_such_product");
}

/// Leaves two orders, of three and one items.
void check_orders(HttpClient& client) {
    const auto order = [&](const std::vector<std::pair<int, int>>& items) {
        return client.request("POST", "/orders", order_body(items));
    };
    put(client, 3, 10);
    put(client, 4, 10);
    CHECK(stock_of(client, 3) + stock_of(client, 4) == 20);

    const Reply first = order({{4, 2}, {3, 1}, {4, 3}});
    REQUIRE(first.status == 201);
    check_error(order({{3, 1}, {4, 6}}), 409, "too_few_left");
    const Reply twice = order({{4, 3}, {4, 3}});
    check_error(twice, 409, "too_few_left");
    CHECK_THAT(twice.body, ContainsSubstring("has only 5 left"));
    check_error(order({{3, 1}, {99, 1}}), 404, "no_such_product");
    CHECK(stock_of(client, 3) == 9);
    CHECK(stock_of(client, 4) == 5);
    CHECK(order({{4, 5}}).number("id") > first.number("id"));
    CHECK(stock_of(client, 4) == 0);
}

void check_routes(const Arguments& arguments) {
    Instance instance{arguments};
    HttpClient client = instance.client();
    check_products(client);
    check_purchases(client);
    check_orders(client);
    CHECK(client.get("/healthz").text("status") == "ok");

    CHECK(instance.process().stop(SIGINT) == 0);
    instance.start();
    client = instance.client();
    CHECK(stock_of(client, 3) == 9);
}

void check_orders_were_recorded(const auto& server) {
    CHECK(server.sql("SELECT item_count FROM orders ORDER BY id") == "3\n1");
    CHECK(server.sql("SELECT SUM(quantity * price_cents) FROM order_items"
                     " WHERE order_id = (SELECT MIN(id) FROM orders)") == "15000");
}

TEST_CASE("Every route works on SQLite and a MemoryCache") {
    const support::TempDir directory;
    check_routes({"--store", "sqlite:" + directory.file("shop.db")});
}

TEST_CASE("Every route works on PostgreSQL and Redis") {
    const auto& postgres = empty_postgres();
    const support::RedisServer redis;
    check_routes({"--store", postgres.url(), "--cache", redis.url(), "--cache-name=shop"});
    check_orders_were_recorded(postgres);
    CHECK(redis.cli({"EXISTS", "sr:shop:3"}) == "1");
}

TEST_CASE("Every route works on MariaDB, with a near cache and several threads") {
    const support::MariaDbServer mariadb;
    mariadb.sql("ALTER DATABASE CHARACTER SET latin1"); // The default of many servers.
    const support::RedisServer redis;
    check_routes({"--store", mariadb.url(), "--cache", redis.url(), "--near-cache", "--threads=3"});
    check_orders_were_recorded(mariadb);
}

TEST_CASE("Every route works on a Redis cluster") {
    const support::TempDir directory;
    const support::RedisCluster cluster;
    check_routes({"--store", "sqlite:" + directory.file("shop.db"), "--cache", cluster.url()});
}

TEST_CASE("A change by another program arrives through the outbox") {
    const auto& postgres = empty_postgres();
    const Instance instance{{"--store", postgres.url()}};
    HttpClient client = instance.client();
    put(client, 1, 10);
    CHECK(stock_of(client, 1) == 10);
    postgres.sql("UPDATE products SET stock = 7");
    CHECK(eventually([&] { return stock_of(client, 1) == 7; }));
}

TEST_CASE("Without the outbox, such a change arrives with a refresh") {
    const auto& postgres = empty_postgres();
    const Instance instance{{"--store", postgres.url(), "--no-outbox"}};
    HttpClient client = instance.client();
    put(client, 1, 10);
    CHECK(stock_of(client, 1) == 10);
    postgres.sql("UPDATE products SET stock = 7");
    CHECK(client.request("POST", "/products/1/refresh").number("stock") == 7);
    CHECK(stock_of(client, 1) == 7);
    CHECK(postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'outbox%'") == "0");
}

} // namespace
} // namespace shop
