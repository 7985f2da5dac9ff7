#include "service/fixture.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

#include <csignal>

namespace shop {
namespace {

/// The service on PostgreSQL, through a link that can fail. Product 1 has 100 units.
struct BehindProxy {
    explicit BehindProxy(const Arguments& more)
        : instance{Arguments{"--store", postgres.url(link.port()), "--no-outbox"} + more} {
        put(client, 1, 100);
        REQUIRE(stock_of(client, 1) == 100);
    }

    /// Returns once that many purchases have been accepted, and cannot finish until `link.heal()`.
    std::vector<HttpClient> hold_purchases(int count) {
        link.silence();
        std::vector<HttpClient> buyers;
        for (int i = 0; i < count; ++i) {
            send_purchase(buyers.emplace_back(instance.port()), 1);
        }
        REQUIRE(eventually([&] { return instance.metric("serial_router_pending") == count; }));
        return buyers;
    }

    [[nodiscard]] std::string stored_stock() const {
        return postgres.sql("SELECT stock FROM products WHERE id = 1");
    }

    const support::PostgresServer& postgres = empty_postgres();
    support::Proxy link{postgres.port()};
    Instance instance;
    HttpClient client = instance.client();
};

TEST_CASE("Overload is 503 at once, and the refused write never runs") {
    BehindProxy service{{"--max-pending=4", "--timeout-ms=60000"}};
    std::vector<HttpClient> buyers = service.hold_purchases(4);
    check_error(purchase(service.client, 1, 50), 503, "overloaded");
    check_error(service.client.get("/products/2"), 503, "overloaded");
    CHECK(service.client.get("/healthz").status == 200);

    service.link.heal();
    for (HttpClient& buyer : buyers) {
        CHECK(buyer.receive().status == 200);
    }
    CHECK(stock_of(service.client, 1) == 96);
    CHECK(service.instance.metric("serial_router_overloaded") == 2);
}

TEST_CASE("A connection lost during the commit is 504, and reads see the commit land") {
    BehindProxy service{{"--timeout-ms=60000"}};
    service.postgres.sql(R"(
        CREATE TABLE go ();
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER in_commit AFTER UPDATE ON products INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION wait())");
    const char* target = GENERATE("/products/1/purchase", "/orders");
    const bool is_order = target == std::string_view{"/orders"};
    service.client.send("POST", target, is_order ? order_body({{1, 1}}) : purchase_body(1));
    REQUIRE(eventually([&] {
        return service.postgres.sql(
                   "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1";
    }));
    service.link.cut();
    check_error(service.client.receive(), 504, "outcome_unknown");
    service.link.heal();
    CHECK(stock_of(service.client, 1) == 100);
    service.postgres.sql("INSERT INTO go DEFAULT VALUES");
    REQUIRE(eventually([&] { return service.stored_stock() == "99"; }));
    CHECK(stock_of(service.client, 1) == 99);
}

TEST_CASE("At the timeout, a write in the database is 504, and one that waits behind it 503") {
    BehindProxy service{{"--timeout-ms=1000"}};
    service.link.silence();
    check_error(purchase(service.client, 1, 1), 504, "outcome_unknown");
    check_error(purchase(service.client, 1, 50), 503, "timed_out");
    service.link.heal();
    CHECK(service.instance.process().stop() == 0);
    CHECK(service.stored_stock() == "99");
}

TEST_CASE("While the database is down, hits are served and the rest is 503") {
    BehindProxy service{{}};
    service.link.cut();
    CHECK(stock_of(service.client, 1) == 100);
    check_error(service.client.get("/products/2"), 503, "store_unavailable");
    check_error(purchase(service.client, 1), 503, "store_unavailable");
    service.link.heal();
    CHECK(purchase(service.client, 1).number("stock") == 99);
    CHECK_THAT(service.instance.process().output(),
               !ContainsSubstring(service.postgres.password()));
}

TEST_CASE("While Redis is down, reads are served and writes are 503") {
    support::RedisServer redis;
    BehindProxy service{{"--cache", redis.url()}};
    redis.crash();
    CHECK(eventually([&] {
        return stock_of(service.client, 1) == 100 &&
               service.client.get("/healthz").body == R"({"status":"ok","cache_in_use":false})";
    }));
    check_error(purchase(service.client, 1, 50), 503, "cache_unavailable");
    redis.start();
    CHECK(eventually([&] { return purchase(service.client, 1).status == 200; }));
    CHECK(stock_of(service.client, 1) == 99);
}

TEST_CASE("A commit that Redis has not heard of says so") {
    support::RedisServer redis;
    BehindProxy service{{"--cache", redis.url(), "--timeout-ms=2000"}};
    service.link.silence();
    send_purchase(service.client, 1);
    REQUIRE(eventually([&] { return service.link.held_bytes(support::Traffic::requests) > 0; }));
    redis.crash();
    service.link.heal();
    const Reply reply = service.client.receive();
    REQUIRE(reply.status == 200);
    CHECK(reply.headers.at("Invalidation-Pending") == "true");
    CHECK(stock_of(service.client, 1) == 99);
}

TEST_CASE("Any other failure is 500, with its cause only in the log") {
    BehindProxy service{{}};
    service.postgres.sql("DROP TABLE order_items");
    const Reply reply = service.client.request("POST", "/orders", order_body({{1, 1}}));
    check_error(reply, 500, "internal");
    CHECK_THAT(reply.body, !ContainsSubstring("order_items"));
    CHECK_THAT(service.instance.process().output(), ContainsSubstring("order_items"));
    CHECK(stock_of(service.client, 1) == 100);
}

TEST_CASE("SIGTERM answers every accepted write") {
    BehindProxy service{{"--timeout-ms=60000", "--idle-timeout-ms=3600000", "--threads=2"}};
    HttpClient halfway = service.instance.client();
    REQUIRE(halfway.get("/healthz").status == 200);
    halfway.send_bytes("POST /products/1/purchase HTTP/1.1\r\nContent-Length: 14\r\n\r\n");
    std::vector<HttpClient> buyers = service.hold_purchases(20);
    buyers.pop_back(); // Its write goes on without it.

    service.instance.process().signal(SIGTERM);
    CHECK(service.client.receive().status == 0); // It was idle.
    CHECK_FALSE(service.instance.client().connect());
    CHECK(service.instance.process().running());

    halfway.send_bytes(purchase_body(5));
    buyers.push_back(std::move(halfway));
    service.link.heal();
    for (HttpClient& buyer : buyers) {
        const Reply reply = buyer.receive();
        REQUIRE(reply.status == 200);
        CHECK(reply.headers.at("Connection") == "close");
    }
    CHECK(service.instance.process().wait() == 0);
    CHECK(service.stored_stock() == "75");
}

} // namespace
} // namespace shop
