#include "service/fixture.hpp"

#include <filesystem>
#include <fstream>

namespace shop {
namespace {

std::string promtool_check(const std::string& page) {
    const support::TempDir directory;
    std::ofstream{directory.file("page")} << page;
    return support::run({.program = "sh",
                         .arguments = {"-c", R"("$0" check metrics <"$1")",
                                       support::find_program("promtool"), directory.file("page")}});
}

TEST_CASE_METHOD(OnSqlite, "/metrics counts what happened, and passes promtool") {
    put(client, 7, 10);
    int reads = 0;
    const auto read_until_sampled = [&] {
        for (int i = 0; i < 100; ++i) {
            client.get("/products/7");
        }
        reads += 100;
        return client.get("/metrics").body.find(R"(rank="1",key="7")") != std::string::npos;
    };
    REQUIRE(eventually(read_until_sampled));
    check_error(purchase(client, 7, 11), 409, "too_few_left");

    const Reply page = client.get("/metrics");
    CHECK(page.headers.at("Content-Type").starts_with("text/plain; version=0.0.4"));
    CHECK(promtool_check(page.body).empty());
    CHECK_THROWS_WITH(promtool_check(page.body + "broken{ 1\n"), ContainsSubstring("pars"));

    CHECK(instance.metric("serial_router_hits") + instance.metric("serial_router_misses") == reads);
    CHECK(instance.metric("serial_router_hits") > 0);
    CHECK(instance.metric("serial_router_writes_total") == 1);
    CHECK(instance.metric("http_responses_total{code=\"409\"}") == 1);
    CHECK(instance.metric("process_resident_memory_bytes") > 1e6);
}

TEST_CASE("By default it serves an SQLite file in the working directory, on loopback") {
    const support::TempDir directory;
    Instance instance{{"-C", directory.path(), service_program()}, "env"};
    HttpClient client = instance.client();
    put(client, 1, 1);
    CHECK(std::filesystem::exists(directory.file("inventory.db")));
    CHECK_THAT(instance.process().output(), ContainsSubstring("http://127.0.0.1:"));
}

TEST_CASE("The store's URL may come from the environment") {
    const support::TempDir directory;
    const Instance instance{{"INVENTORY_STORE=sqlite:" + directory.file("a.db"), service_program()},
                            "env"};
    CHECK(std::filesystem::exists(directory.file("a.db")));
}

TEST_CASE("A bad argument ends it with the cause, and never the password") {
    const support::TempDir directory;
    const std::string store = "--store=sqlite:" + directory.file("shop.db");
    const OnSqlite other;
    const support::Port closed;
    const std::string server = "://ann:hunter2@127.0.0.1:" + std::to_string(closed.number());
    const std::vector<std::pair<Arguments, std::string>> mistakes{
        {{"--port=65536"}, "--port takes a number from 0 to 65535"},
        {{"--workers=-1"}, "--workers takes a number"},
        {{"--threads=many"}, "--threads"},
        {{"--stor=postgresql" + server}, "unknown option --stor"},
        {{"postgresql" + server}, "positional"},
        {{"--store=oracle" + server}, "--store must begin with"},
        {{"--store=postgresql" + server + "/shop"}, "refused"},
        {{"--store=mysql" + server + "/shop"}, "refused"},
        {{"--store=sqlite:" + directory.file("no/shop.db")}, "open"},
        {{store, "--cache=memcached" + server}, "--cache must be"},
        {{store, "--cache=redis" + server + "/first"}, "Redis"},
        {{store, "--near-cache"}, "--near-cache needs"},
        {{store, "--address=nowhere"}, "must be an IP address"},
        {{store, "--address", "postgresql" + server}, "must be an IP address"},
        {{"--port", "postgresql" + server}, "--port takes a number"},
        {{store, "--port=" + std::to_string(other.instance.port())}, "in use"},
    };
    for (const auto& [arguments, cause] : mistakes) {
        support::Process process{{.program = service_program(), .arguments = arguments}};
        process.wait_for_output("inventory_service: ");
        CHECK(process.wait() == 1);
        CHECK_THAT(process.output(), ContainsSubstring(cause) && !ContainsSubstring("hunter2"));
    }
    CHECK_THAT(support::run({.program = service_program(), .arguments = {"--help"}}),
               ContainsSubstring("--near-cache"));
}

} // namespace
} // namespace shop
