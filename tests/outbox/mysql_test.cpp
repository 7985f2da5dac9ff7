#include "outbox/fixture.hpp"

namespace outbox_test {

TEST_CASE("MySQL: a user with no rights on the outbox is followed") {
    Shop shop{mysql};
    Outbox outbox = follow(shop.stock);
    shop.by_hand("CREATE USER clerk@'127.0.0.1' IDENTIFIED BY 'clerk';"
                 "GRANT INSERT ON stock TO clerk@'127.0.0.1'");
    Stock clerk = open_mysql(
        "mysql://clerk:clerk@127.0.0.1:" + std::to_string(mysql_server().port()) + "/shop",
        stock_table, patient);
    clerk.run_script("INSERT INTO stock VALUES (1, 0)");
    CHECK_THROWS_WITH(clerk.run_script("DELETE FROM " + shop.part("changes")),
                      ContainsSubstring("denied"));
    CHECK(drain_keys(outbox) == Skus{1});

    // These are the rights that a relay needs.
    shop.by_hand("GRANT TRIGGER ON stock TO clerk@'127.0.0.1'");
    for (const char* table : {"format", "changes", "groups", "batches"}) {
        shop.by_hand("GRANT SELECT, INSERT, UPDATE, DELETE ON " + shop.part(table) +
                     " TO clerk@'127.0.0.1'");
    }
    Outbox of_clerk{clerk, "stock", lasting};
    shop.stock.save(2, 0);
    CHECK(drain_keys(of_clerk) == Skus{2});
}

TEST_CASE("MySQL: a text key is recorded as the store spells it") {
    Shop shop{mysql};
    const auto [table, type, key] =
        GENERATE(Catch::Generators::table<std::string, std::string, std::string>(
            {{"latin", "VARCHAR(9) CHARACTER SET latin1", "é"},
             {"raw", "VARBINARY(9)", "\xFF\xFE"},
             {"padded", "CHAR(9)", "a"},
             {"dated", "DATETIME", "2030-01-02 03:04:05"}}));
    auto store = shop.create<std::string>(table, "id " + type + " PRIMARY KEY");
    auto outbox = follow(store);
    store.save(key, 1);
    CHECK(store.load(key) == 1);
    CHECK(drain_keys(outbox) == std::set{key});
}

TEST_CASE("MySQL: a key whose text depends on the session is refused") {
    Shop shop{mysql};
    const auto store = shop.create<std::string>("stamped", "id TIMESTAMP PRIMARY KEY");
    CHECK_THROWS_WITH(follow(store), ContainsSubstring("cannot record key column id"));
}

} // namespace outbox_test
