#include "service/fixture.hpp"

#include <string_view>

namespace shop {
namespace {

constexpr std::string_view chunked_put =
    "PUT /products/1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

/// For a client that stalls, the timeout under test is the only way out.
Arguments only_short_timeout(const std::string& name) {
    const bool idle = name == "idle";
    return {idle ? "--idle-timeout-ms=100" : "--idle-timeout-ms=3600000",
            idle ? "--client-timeout-ms=3600000" : "--client-timeout-ms=100"};
}

void check_last_reply(HttpClient& client, unsigned status, const std::string& code) {
    const Reply reply = client.receive();
    check_error(reply, status, code);
    CHECK(reply.headers.at("Connection") == "close");
}

TEST_CASE_METHOD(OnSqlite, "Malformed HTTP is 400") {
    for (const char* bytes :
         {"hello\r\n\r\n", "GET / HTTP/9\r\n\r\n", "PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
          "PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
          "PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
          "PUT / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
          "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n"}) {
        CAPTURE(bytes);
        client.send_bytes(bytes);
        check_last_reply(client, 400, "bad_http");
    }
}

TEST_CASE_METHOD(OnSqlite, "An oversized request is refused") {
    std::string body = product_body(1);
    body.resize(65'536, ' ');
    CHECK(client.request("PUT", "/products/1", body).status == 200);
    client.send("PUT", "/products/1", body + ' ');
    check_last_reply(client, 413, "body_too_large");

    client.send_bytes("PUT /products/1 HTTP/1.1\r\nContent-Length: 1000000000000\r\n\r\n");
    check_last_reply(client, 413, "body_too_large");
    client.send_bytes(std::string{chunked_put} + "10000\r\n" + body + "\r\n1\r\n \r\n0\r\n\r\n");
    check_last_reply(client, 413, "body_too_large");

    client.send("GET", "/healthz?" + std::string(9'000, 'a'));
    check_last_reply(client, 431, "header_too_large");
    client.send_bytes(std::string{chunked_put} + "1;" + std::string(40'000, 'a'));
    check_last_reply(client, 400, "bad_http");
    client.send_bytes(std::string{chunked_put} + "0\r\nTrailer: " + std::string(40'000, 'a'));
    check_last_reply(client, 431, "header_too_large");
}

TEST_CASE_METHOD(OnSqlite, "Clients may use the rest of HTTP/1.1") {
    SECTION("a chunked body, a byte at a time") {
        const std::string body = product_body(1) + "  ";
        REQUIRE(body.size() == 0x30);
        for (const char byte : std::string{chunked_put} + "30\r\n" + body + "\r\n0\r\n\r\n") {
            client.send_bytes({&byte, 1});
        }
        CHECK(client.receive().number("stock") == 1);
    }
    SECTION("Expect") {
        client.send_bytes(
            "PUT /products/1 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 46\r\n\r\n");
        CHECK(client.receive().status == 100);
        client.send_bytes(product_body(1));
        CHECK(client.receive().status == 200);
    }
    SECTION("pipelining") {
        client.send("PUT", "/products/1", product_body(10));
        send_purchase(client, 1, 4);
        client.send("HEAD", "/products/1");
        client.send("GET", "/products/1");
        CHECK(client.receive().number("stock") == 10);
        CHECK(client.receive().number("stock") == 6);
        const std::string length = client.receive(false).headers.at("Content-Length");
        CHECK(std::to_string(client.receive().body.size()) == length);
    }
    SECTION("closing after one response") {
        for (const char* end : {"1.0\r\n\r\n", "1.1\r\nConnection: close\r\n\r\n"}) {
            client.send_bytes(std::string{"GET /products/1 HTTP/"} + end);
            check_last_reply(client, 404, "no_such_product");
        }
    }
}

TEST_CASE("A request that stalls or trickles is 408") {
    OnSqlite service{only_short_timeout("client")};
    HttpClient& client = service.client;
    client.send_bytes("GET /heal");
    check_last_reply(client, 408, "request_timeout");

    client.send_bytes("PUT /products/1 HTTP/1.1\r\nContent-Length: 60000\r\n\r\n");
    CHECK(eventually([&] {
        client.send_bytes(" ");
        HttpClient observer = service.instance.client();
        return observer.get("/metrics").body.find("{code=\"408\"} 2") != std::string::npos;
    }));
}

TEST_CASE("A client that takes no responses is dropped") {
    OnSqlite service{only_short_timeout("client")};
    std::string requests;
    for (int i = 0; i < 1'500; ++i) { // Far more in response than the sockets hold.
        requests += "GET /metrics HTTP/1.1\r\n\r\n";
    }
    service.client.send_bytes(requests);
    CHECK(eventually([&] { return service.instance.metric("http_connections") == 1; }));
}

TEST_CASE("An idle client is dropped without a word") {
    OnSqlite service{only_short_timeout("idle")};
    REQUIRE(service.client.connect());
    CHECK(service.client.receive().status == 0);
}

TEST_CASE("A client past --max-connections is 503") {
    OnSqlite service{{"--max-connections=1"}};
    CHECK(service.client.get("/healthz").status == 200);
    check_error(service.instance.client().get("/healthz"), 503, "overloaded");
    CHECK(service.client.get("/healthz").status == 200);
    service.client = service.instance.client();
    CHECK(eventually([&] { return service.client.get("/healthz").status == 200; }));
}

} // namespace
} // namespace shop
