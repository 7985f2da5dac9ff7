// What the triggers record, and how one relay gets it.

#include "outbox/fixture.hpp"

#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

namespace outbox_test {

static_assert(sr::DeleteSource<Outbox, long> && sr::Subscribes<Outbox>);

TEST_CASE("every committed change gives its keys, and then leaves the tables") {
    Shop shop{EACH_DATABASE};
    Outbox outbox = follow(shop.stock);

    shop.by_hand("INSERT INTO stock VALUES (1, 0), (2, 0), (-3, 0)");
    CHECK(drain_keys(outbox) == Skus{1, 2, -3});
    shop.by_hand("UPDATE stock SET units = 5 WHERE sku = 2");
    CHECK(shop.rows("changes") == 1);
    CHECK(drain_keys(outbox) == Skus{2});
    shop.by_hand("UPDATE stock SET sku = 9 WHERE sku = 1");
    CHECK(drain_keys(outbox) == Skus{1, 9});
    shop.stock.save(std::numeric_limits<long>::min(), 1);
    shop.stock.save(2, 6);
    CHECK(drain_keys(outbox) == Skus{std::numeric_limits<long>::min(), 2});
    shop.by_hand("BEGIN; UPDATE stock SET units = 7; ROLLBACK");
    CHECK(drain_keys(outbox).empty());
    shop.by_hand("DELETE FROM stock");
    CHECK(drain_keys(outbox) == Skus{std::numeric_limits<long>::min(), -3, 2, 9});

    CHECK(shop.rows("changes") == 0);
    CHECK(shop.rows("batches") == 0);
}

TEST_CASE("a key of numbers, text and bytes comes back exactly") {
    Shop shop{EACH_DATABASE};
    using Bytes = std::vector<unsigned char>;
    using Key = std::tuple<std::string, bool, Bytes>;
    const std::string bytes_type = shop.database == postgres ? "BYTEA" : "VARBINARY(9)";
    auto parcels = shop.create<Key>("parcels",
                                    "town VARCHAR(40), paid BOOLEAN, code " + bytes_type +
                                        ", UNIQUE (town, paid, code)",
                                    {"town", "paid", "code"});
    auto outbox = follow(parcels);
    const std::set<Key> keys{{"", false, {}},
                             {"007", true, {0, 255, '\\'}},
                             {"true", true, {'1'}},
                             {"O'Neill \"?\" \\ $$ ,:\n", false, {0}},
                             {"Ærø 🦆", true, {0xC3}}};
    for (const auto& [town, paid, code] : keys) {
        parcels.execute("INSERT INTO parcels VALUES (0, ?, ?, ?)", town, paid, code);
    }
    CHECK(drain_keys(outbox) == keys);
}

TEST_CASE("a second key of a table has an outbox of its own") {
    Shop shop{EACH_DATABASE};
    const std::string caseless = shop.database == sqlite ? " COLLATE NOCASE" : "";
    auto by_id = shop.create<long>("users", "id BIGINT, email VARCHAR(40)" + caseless);
    const sr::SqlStore<std::string, long> by_email{
        by_id, {.name = "users", .key = {"email"}, .columns = {"units"}}};
    auto ids = follow(by_id);
    auto emails = follow(by_email);
    using Emails = std::set<std::string>;

    shop.by_hand("INSERT INTO users VALUES (0, 1, NULL)");
    CHECK(drain_keys(ids) == Skus{1});
    CHECK(drain_keys(emails).empty());
    shop.by_hand("UPDATE users SET email = 'ann'");
    CHECK(drain_keys(emails) == Emails{"ann"});
    shop.by_hand("UPDATE users SET email = 'Ann'");
    CHECK(drain_keys(emails) == Emails{"ann", "Ann"});
    shop.by_hand("UPDATE users SET email = NULL");
    CHECK(drain_keys(emails) == Emails{"Ann"});
}

TEST_CASE("a row that cannot be read gives everything, and does not block the rest") {
    Shop shop{EACH_DATABASE};
    Outbox outbox = follow(shop.stock);
    SECTION("a key that does not fit its type") {
        shop.by_hand("INSERT INTO " + shop.part("changes") +
                     (shop.database == mysql ? " (id, recorded_at, key_1) VALUES (1, 0, 'x')"
                                             : " (recorded_at, key_1) VALUES (0, 'x')"));
    }
    SECTION("a damaged batch") {
        shop.by_hand("INSERT INTO " + shop.part("batches") +
                     " SELECT id, 0, 0, 0, 1, 'junk' FROM " + shop.part("groups"));
    }
    shop.stock.save(1, 0);
    CHECK(drain(outbox).everything);
    shop.stock.save(2, 0);
    CHECK(drain_keys(outbox) == Skus{2});
}

TEST_CASE("a transaction that commits late neither blocks later ones nor is skipped") {
    Shop shop{GENERATE(postgres, mysql)};
    Outbox outbox = follow(shop.stock);
    shop.stock.transact([&](sr::SqlTransaction& slow) {
        slow.execute("INSERT INTO stock VALUES (5000, 0)");
        shop.fill(3);
        CHECK(drain_keys(outbox) == skus_through(3));
        shop.by_hand("UPDATE stock SET units = 1 WHERE sku = 1");
        CHECK(outbox.receive(1, 1min).keys == std::vector{1L}); // A full batch, as in a backlog.
        outbox.acknowledge();
    });
    CHECK(drain_keys(outbox) == Skus{5000});
}

TEST_CASE("a batch is given again until it is acknowledged") {
    Shop shop{EACH_DATABASE};
    Outbox outbox = follow(shop.stock);
    shop.stock.save(1, 0);
    CHECK(outbox.receive(8, 1min).keys == std::vector{1L});
    CHECK(outbox.receive(8, 0ms).keys == std::vector{1L});
    outbox.acknowledge();
    CHECK(drain_keys(outbox).empty());
}

TEST_CASE("a backlog drains in batches of the size that is asked for") {
    Shop shop{EACH_DATABASE};
    Outbox wide = follow(shop.stock, "wide");
    Outbox narrow = follow(shop.stock, "narrow");
    constexpr long backlog = 10'000;
    shop.fill(backlog);

    // The second gets batches that were packed for the first.
    for (const auto& [outbox, most] : {std::pair{&wide, 1000UL}, std::pair{&narrow, 300UL}}) {
        Skus seen;
        for (std::size_t total = 0; total < backlog; outbox->acknowledge()) {
            const sr::DeleteBatch<long> batch = outbox->receive(most, 1min);
            REQUIRE((!batch.keys.empty() && batch.keys.size() <= most));
            seen.insert(batch.keys.begin(), batch.keys.end());
            total += batch.keys.size();
        }
        CHECK(seen == skus_through(backlog));
    }
    CHECK(shop.rows("changes") + shop.rows("batches") == 0);
}

} // namespace outbox_test
