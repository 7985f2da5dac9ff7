#include "support/eventually.hpp"
#include "support/mariadb_server.hpp"
#include "support/postgres_server.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include <sys/socket.h>

namespace {

using Catch::Matchers::ContainsSubstring;
using support::Traffic;

/// Speaks Redis's inline protocol.
class Client {
public:
    explicit Client(std::uint16_t port) : socket_{support::connect_to(port).value()} {}

    void send(const std::string& command) const {
        const std::string line = command + "\r\n";
        ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    }

    /// Gives fewer bytes if the connection ends.
    [[nodiscard]] std::string receive(std::size_t size, int flags = MSG_WAITALL) const {
        std::string bytes(size, '\0');
        const ssize_t received = ::recv(socket_.get(), bytes.data(), size, flags);
        bytes.resize(received > 0 ? static_cast<std::size_t>(received) : 0);
        return bytes;
    }

    [[nodiscard]] bool has_reply() const { return !receive(1, MSG_PEEK | MSG_DONTWAIT).empty(); }
    [[nodiscard]] bool receives(const std::string& reply) const {
        return receive(reply.size()) == reply;
    }
    [[nodiscard]] bool pings() const {
        send("PING");
        return receives("+PONG\r\n");
    }

private:
    support::Descriptor socket_;
};

} // namespace

TEST_CASE("a failed command's error quotes its output") {
    CHECK(support::run({"sh", {"-c", "echo $WORD"}, {"WORD=fine"}}) == "fine");
    CHECK_THROWS_WITH(support::run({"sh", {"-c", "echo broken >&2; exit 3"}}),
                      ContainsSubstring("exited with 3") && ContainsSubstring("broken"));
    CHECK_THROWS_WITH(support::run({"no-such-program"}), "no-such-program is not installed");
    CHECK_THROWS_WITH(support::RedisServer({"--no-such-option"}),
                      ContainsSubstring("no-such-option"));
}

TEST_CASE("a server outlives the thread that started it") {
    std::optional<support::RedisServer> redis;
    std::thread{[&] { redis.emplace(); }}.join();
    CHECK(redis->cli({"PING"}) == "PONG");
}

TEST_CASE("Redis freezes, and restarts from its last snapshot on the same port") {
    support::RedisServer redis;
    redis.cli({"SET", "stock", "1"});
    redis.cli({"SAVE"});
    redis.cli({"SET", "stock", "2"});

    redis.freeze();
    const Client client{redis.port()};
    client.send("PING");
    CHECK_FALSE(client.has_reply());
    redis.resume();
    CHECK(client.receives("+PONG\r\n"));

    redis.crash();
    CHECK_FALSE(support::connect_to(redis.port()));
    redis.start();
    CHECK(redis.cli({"GET", "stock"}) == "1");
    CHECK_THROWS(redis.cli({"NONSENSE"}));
}

TEMPLATE_TEST_CASE("a database keeps its commits across a crash and a restart", "",
                   support::PostgresServer, support::MariaDbServer) {
    TestType server;
    server.sql("CREATE TABLE stock (units INT); INSERT INTO stock VALUES (7)");
    server.crash();
    CHECK_THROWS(server.sql("SELECT 1"));
    server.start();
    server.restart();
    CHECK(server.sql("SELECT units FROM stock") == "7");
}

TEST_CASE("the proxy injects each fault, and heals") {
    const support::RedisServer redis;
    support::Proxy proxy{redis.port()};
    const Client client{proxy.port()};
    REQUIRE(client.pings());

    SECTION("a cut closes old and new connections") {
        proxy.cut();
        CHECK_FALSE(client.pings());
        CHECK_FALSE(Client{proxy.port()}.pings());
    }
    SECTION("a silenced request arrives only after healing") {
        proxy.silence();
        client.send("INCR sold");
        REQUIRE(support::eventually([&] { return proxy.held_bytes(Traffic::requests) > 0; }));
        CHECK(redis.cli({"EXISTS", "sold"}) == "0");
        proxy.heal();
        CHECK(client.receives(":1\r\n"));
    }
    SECTION("a request runs and its reply is lost") {
        proxy.silence_replies_at("INCR");
        CHECK(client.pings());
        client.send("INCR sold");
        REQUIRE(support::eventually([&] { return proxy.held_bytes(Traffic::replies) > 0; }));
        proxy.cut();
        CHECK(client.receive(1).empty());
        CHECK(redis.cli({"GET", "sold"}) == "1");
    }
    SECTION("a delay holds both directions") {
        constexpr std::chrono::milliseconds delay{30};
        proxy.delay(delay);
        const auto start = std::chrono::steady_clock::now();
        CHECK(client.pings());
        CHECK(std::chrono::steady_clock::now() - start >= 2 * delay);
    }
    SECTION("a reply larger than every buffer arrives whole") {
        const std::size_t zeros = std::stoul(redis.cli({"SETRANGE", "large", "19999999", "x"})) - 1;
        client.send("GET large");
        CHECK(client.receives("$20000000\r\n"));
        CHECK(client.receives(std::string(zeros, '\0') + "x\r\n"));
    }
    proxy.heal();
    CHECK(Client{proxy.port()}.pings());
    CHECK(proxy.connections() == 2);
}
