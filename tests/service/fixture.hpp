#pragma once

#include "flash_sale/instance.hpp"
#include "support/eventually.hpp"
#include "support/postgres_server.hpp"
#include "support/temp_dir.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace shop {

using Arguments = std::vector<std::string>;
using Catch::Matchers::ContainsSubstring;
using support::eventually;

inline Arguments operator+(Arguments first, const Arguments& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// The one PostgreSQL of all tests, emptied.
inline const support::PostgresServer& empty_postgres() {
    static const support::PostgresServer server;
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    return server;
}

/// The service on a new SQLite file.
struct OnSqlite {
    explicit OnSqlite(const Arguments& more = {})
        : instance{Arguments{"--store=sqlite:" + directory.file("shop.db")} + more} {}

    support::TempDir directory;
    Instance instance;
    HttpClient client = instance.client();
};

inline void put(HttpClient& client, std::int64_t id, std::int64_t stock) {
    REQUIRE(client.request("PUT", product_path(id), product_body(stock)).status == 200);
}

inline std::int64_t stock_of(HttpClient& client, std::int64_t id) {
    const Reply reply = client.get(product_path(id));
    REQUIRE(reply.status == 200);
    return reply.number("stock");
}

inline void send_purchase(HttpClient& client, std::int64_t id, std::int64_t quantity = 1) {
    client.send("POST", product_path(id) + "/purchase", purchase_body(quantity));
}

inline Reply purchase(HttpClient& client, std::int64_t id, std::int64_t quantity = 1) {
    send_purchase(client, id, quantity);
    return client.receive();
}

/// From pairs of an id and a quantity.
inline std::string order_body(const std::vector<std::pair<int, int>>& items) {
    std::string list;
    for (const auto& [id, quantity] : items) {
        list += std::string{list.empty() ? "" : ","} + R"({"id":)" + std::to_string(id) +
                R"(,"quantity":)" + std::to_string(quantity) + '}';
    }
    return R"({"items":[)" + list + "]}";
}

/// Only a 503 invites the client to try again.
inline void check_error(const Reply& reply, unsigned status, const std::string& code) {
    INFO(reply.body);
    REQUIRE(reply.status == status);
    CHECK(reply.text("error") == code);
    CHECK(reply.headers.contains("Retry-After") == (status == 503));
}

} // namespace shop
