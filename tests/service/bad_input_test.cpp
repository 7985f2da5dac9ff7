#include "service/fixture.hpp"

namespace shop {
namespace {

/// Checks that the message names the cause, and that product 1 still has its 10 units.
struct BadInput : OnSqlite {
    BadInput() { put(client, 1, 10); }

    void refuses(const char* method, const std::string& target, const std::string& body,
                 const std::string& cause) {
        CAPTURE(method, target, body);
        const Reply reply = client.request(method, target, body);
        check_error(reply, 400, "bad_input");
        CHECK_THAT(reply.text("message"), ContainsSubstring(cause));
        CHECK(stock_of(client, 1) == 10);
    }
};

TEST_CASE_METHOD(BadInput, "A body must be one JSON object") {
    for (const auto& [method, target] :
         {std::pair{"PUT", "/products/1"}, {"POST", "/products/1/purchase"}, {"POST", "/orders"}}) {
        for (const char* body : {"", "{", "{} {}", "{'quantity':1}", "{\"name\":\"\xFF\"}"}) {
            refuses(method, target, body, "malformed JSON");
        }
        refuses(method, target, std::string(60'000, '['), "too deep");
        refuses(method, target, "[]", "the body must be a JSON object");
        refuses(method, target, "{}", "is missing");
        refuses(method, target, R"({"a\"\nb":1})", "a\"\nb is not a known field");
    }
}

TEST_CASE_METHOD(BadInput, "A number must be whole and in range") {
    for (const std::string number : {"-1", "1.5", "1e3", "1e999", "\"1\"", "null", "true", "[1]",
                                     "9223372036854775808", "99999999999999999999999"}) {
        refuses("PUT", "/products/1", R"({"name":"a","price_cents":1,"stock":)" + number + '}',
                "stock must be a whole number from 0");
        refuses("PUT", "/products/1", R"({"name":"a","stock":1,"price_cents":)" + number + '}',
                "price_cents must be a whole number from 0");
        refuses("POST", "/products/1/purchase", R"({"quantity":)" + number + '}',
                "quantity must be a whole number from 1");
        refuses("POST", "/orders",
                R"({"items":[{"id":1,"quantity":1},{"quantity":1,"id":)" + number + "}]}",
                "items[1].id must be a whole number");
    }
    refuses("POST", "/products/1/purchase", purchase_body(0), "from 1");
    refuses("POST", "/orders", order_body({{1, 0}}), "items[0].quantity");
}

TEST_CASE_METHOD(BadInput, "A product needs a name that every database can hold") {
    const auto named = [](const std::string& name) {
        return R"({"price_cents":1,"stock":1,"name":)" + name + '}';
    };
    refuses("PUT", "/products/1", named("7"), "name must be a string");
    refuses("PUT", "/products/1", named(R"("")"), "1 to 200 bytes");
    refuses("PUT", "/products/1", named('"' + std::string(201, 'a') + '"'), "1 to 200 bytes");
    refuses("PUT", "/products/1", named(R"("a\u0000b")"), "U+0000");
    refuses("PUT", "/products/1", named(R"("a","id":2)"), "id differs");
    CHECK(client.request("PUT", "/products/1", named('"' + std::string(200, 'a') + '"')).status ==
          200);
}

TEST_CASE_METHOD(BadInput, "An id must be a number in range") {
    for (const std::string id : {"abc", "-1", "-0", "+1", "1.0", "1x", "9223372036854775808", ""}) {
        refuses("GET", "/products/" + id, "", "id must be a whole number");
        refuses("DELETE", "/products/" + id, "", "id must be a whole number");
        refuses("GET", "/products?ids=1," + id, "", "id must be a whole number");
    }
    refuses("GET", "/products/%zz", "", "not a valid path");
}

TEST_CASE_METHOD(BadInput, "A list has 1 to 256 products") {
    std::string most = "/products?ids=0";
    std::vector<std::pair<int, int>> items{{1, 1}};
    for (int id = 1; id < 256; ++id) {
        most += ',' + std::to_string(id);
        items.emplace_back(1, 1);
    }
    CHECK(client.get(most).status == 200);
    check_error(client.request("POST", "/orders", order_body(items)), 409, "too_few_left");
    items.emplace_back(1, 1);
    refuses("GET", most + ",256", "", "1 to 256");
    refuses("POST", "/orders", order_body(items), "1 to 256");
    for (const char* target : {"/products", "/products?ids=", "/products?ids=1&ids=2"}) {
        refuses("GET", target, "", "ids must be given once");
    }
    refuses("POST", "/orders", R"({"items":[]})", "items must be an array");
    refuses("POST", "/orders", R"({"items":{}})", "items must be an array");
    refuses("POST", "/orders", R"({"items":[1]})", "items[0] must be a JSON object");
}

TEST_CASE_METHOD(OnSqlite, "An unknown path is 404, and a wrong method 405") {
    for (const char* target : {"/", "/product/1", "/products/1/", "/products/1/buy"}) {
        check_error(client.get(target), 404, "no_such_route");
    }
    const Reply reply = client.request("PATCH", "/products/1");
    check_error(reply, 405, "method_not_allowed");
    CHECK(reply.headers.at("Allow") == "GET, PUT, DELETE");
    CHECK(client.get("/products/1/purchase").headers.at("Allow") == "POST");
}

} // namespace
} // namespace shop
