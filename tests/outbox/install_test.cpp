#include "outbox/fixture.hpp"

#include <future>
#include <latch>
#include <stdexcept>
#include <vector>

namespace outbox_test {

TEST_CASE("instances may install at once, and again") {
    Shop shop{EACH_DATABASE};
    constexpr int instances = 4;
    std::latch start{instances};
    std::vector<std::future<void>> installs;
    installs.reserve(instances);
    for (int i = 0; i < instances; ++i) {
        installs.push_back(std::async(std::launch::async, [&] {
            start.arrive_and_wait();
            Outbox{shop.stock, "stock"}.install();
        }));
    }
    for (std::future<void>& install : installs) {
        CHECK_NOTHROW(install.get());
    }
    Outbox outbox = follow(shop.stock);
    shop.stock.transact([&](sr::SqlTransaction& open) {
        open.execute("INSERT INTO stock VALUES (1, 0)");
        outbox.install(); // It would wait for this transaction if it locked the table.
    });
    CHECK(shop.rows("changes") == 1);
    CHECK(drain_keys(outbox) == Skus{1});
}

TEST_CASE("the SQL for a migration installs and removes the outbox") {
    Shop shop{EACH_DATABASE};
    Outbox outbox{shop.stock, "stock", lasting};
    shop.by_hand(outbox.install_sql());
    shop.by_hand(outbox.install_sql());
    CHECK(drain(outbox).everything);
    shop.stock.save(1, 0);
    CHECK(drain_keys(outbox) == Skus{1});

    shop.by_hand(outbox.uninstall_sql());
    CHECK_NOTHROW(shop.stock.save(1, 1));
    CHECK_THROWS_WITH(outbox.check(), ContainsSubstring("not installed"));
}

TEST_CASE("names and packed keys are those of format 1") {
    Shop shop{sqlite};
    CHECK(shop.unused.name() == "outbox_stock_1689121883");
    Outbox outbox = follow(shop.stock);
    shop.by_hand("INSERT INTO stock VALUES (7, 0); INSERT INTO stock VALUES (-12, 0)");
    REQUIRE(outbox.receive(8, 1min).keys.size() == 2);
    CHECK(shop.stock.query_one<std::string>("SELECT hex(packed_keys) FROM " +
                                            shop.part("batches")) == "020137032D3132");
}

TEST_CASE("odd names of tables, schemas and columns stay names") {
    Shop shop{EACH_DATABASE};
    const std::string table = "It's $$ ?; -- \\ a name that is longer than most: é";
    const std::string column = "$q1$ 'id' ?";
    const std::string schema = shop.database == sqlite ? "main" : "else where";
    const std::string quote = shop.database == postgres ? "\"" : "`";
    const auto quoted = [&](const std::string& name) { return quote + name + quote; };
    if (shop.database != sqlite) {
        shop.stock.run_script("CREATE SCHEMA " + quoted(schema));
    }
    shop.stock.run_script("CREATE TABLE " + quoted(schema) + "." + quoted(table) + " (" +
                          quoted(column) + " BIGINT PRIMARY KEY, units BIGINT)");
    Stock odd{shop.stock, {.name = table, .key = {column}, .columns = {"units"}, .schema = schema}};
    Outbox outbox = follow(odd, "it's ? é");
    odd.save(1, 0);
    CHECK(drain_keys(outbox) == Skus{1});
}

TEST_CASE("a wrong table or column is refused, and writes go on") {
    Shop shop{EACH_DATABASE};
    const Stock no_table{shop.stock, {.name = "nowhere", .key = {"sku"}, .columns = {"units"}}};
    const Stock no_column{shop.stock, {.name = "stock", .key = {"typo"}, .columns = {"units"}}};
    CHECK_THROWS_WITH(Outbox(no_table, "stock").install(), ContainsSubstring("nowhere"));
    CHECK_THROWS_WITH(Outbox(no_column, "stock").install(), ContainsSubstring("typo"));
    CHECK_NOTHROW(shop.stock.save(1, 0));
}

TEST_CASE("a missing table is reported, and installing mends it") {
    Shop shop{EACH_DATABASE};
    Outbox outbox{shop.stock, "stock", lasting};
    CHECK_THROWS_WITH(outbox.receive(8, 0ms), ContainsSubstring("not installed"));
    outbox.install();
    shop.by_hand("DROP TABLE " + shop.part("batches"));
    CHECK_THROWS_WITH(outbox.receive(8, 0ms), ContainsSubstring(shop.part("batches")));
    outbox.install();
    CHECK(drain(outbox).everything);
}

TEST_CASE("a running relay reports a lost trigger, and gives everything once it is back") {
    Shop shop{EACH_DATABASE};
    Outbox outbox = follow(shop.stock, "stock", false, {.retention = 120ms});
    Outbox unaware = follow(shop.stock, "other");
    const std::string trigger = shop.part(shop.database == postgres ? "row" : "update");
    shop.by_hand("DROP TRIGGER " + trigger + (shop.database == postgres ? " ON stock" : ""));
    const auto receive_until_it_throws = [&] {
        return eventually([&] {
            (void)outbox.receive(8, 0ms);
            return false;
        });
    };
    CHECK_THROWS_WITH(receive_until_it_throws(), ContainsSubstring(trigger + " is missing"));
    outbox.install();
    CHECK(drain(outbox).everything);
    CHECK(drain(unaware).everything);
}

TEST_CASE("an unknown format is refused, and left alone") {
    Shop shop{EACH_DATABASE};
    Outbox outbox{shop.stock, "stock", lasting};
    outbox.install();
    shop.by_hand("UPDATE " + shop.part("format") + " SET version = 2");
    CHECK_THROWS_WITH(outbox.receive(8, 0ms), ContainsSubstring("format version 2"));
    CHECK_THROWS_WITH(outbox.install(), ContainsSubstring("format version 2"));
    CHECK(shop.stock.query<int>("SELECT version FROM " + shop.part("format")) == std::vector{2});
}

TEST_CASE("a senseless name or option is refused") {
    Shop shop{sqlite};
    for (const std::string& name : {std::string{}, std::string(201, 'x'), std::string(1, '\0')}) {
        CHECK_THROWS_AS(Outbox(shop.stock, name), std::invalid_argument);
    }
    CHECK_THROWS_AS(Outbox(shop.stock, "stock", {.poll_interval = 0ms}), std::invalid_argument);
    CHECK_THROWS_AS(Outbox(shop.stock, "stock", {.redeliver_after = -1ms}), std::invalid_argument);
    CHECK_THROWS_AS(Outbox(shop.stock, "stock", {.retention = std::chrono::milliseconds::max()}),
                    std::invalid_argument);
    CHECK_THROWS_AS(shop.unused.receive(0, 0ms), std::invalid_argument);
}

} // namespace outbox_test
