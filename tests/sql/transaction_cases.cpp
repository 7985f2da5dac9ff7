#include "sql/database.hpp"

#include <stdexcept>
#include <tuple>

namespace sql_test {

TEST_CASE_METHOD(Fixture, "a transaction runs the user's statements and reads typed rows") {
    stock.save(1, 10);
    stock.transact([&](sr::SqlTransaction& transaction) {
        CHECK(transaction.execute("INSERT INTO stock VALUES (?, ?), (?, ?)", 2, 20, 3, 30) == 2);
        CHECK(transaction.execute("UPDATE stock SET units = 20 WHERE sku <= ?", 2) == 2);
        CHECK(transaction.execute("SELECT * FROM stock") == 0);
        CHECK(transaction.query<std::pair<long, int>>(
                  "SELECT sku, units FROM stock WHERE sku > ? ORDER BY sku", 1) ==
              std::vector<std::pair<long, int>>{{2, 20}, {3, 30}});
        CHECK(transaction.query_one<int>("SELECT units FROM stock WHERE sku = ?", 9) ==
              std::nullopt);
        CHECK(transaction.query_one<std::tuple<std::string, std::string, std::optional<int>>>(
                  "SELECT '?', ?, ?", "it's", std::nullopt) ==
              std::tuple<std::string, std::string, std::optional<int>>{"?", "it's", {}});
        CHECK(stock.load(1) == 10);
        CHECK_THROWS_AS(transaction.native_handle<int>(), std::invalid_argument);
    });
    CHECK(stock.load(1) == 20);
}

TEST_CASE_METHOD(Fixture, "the user's own exception rolls back, and is a rejection") {
    try {
        stock.transact([](sr::SqlTransaction& transaction) {
            transaction.execute("INSERT INTO stock VALUES (1, 1)");
            throw std::out_of_range{"sold out"};
        });
        FAIL("nothing was thrown");
    } catch (const std::out_of_range&) {
        CHECK(Stock::is_rejection(std::current_exception()));
    }
    CHECK(stock.load(1) == std::nullopt);
}

TEST_CASE_METHOD(Fixture, "a failed statement rolls back its transaction even if it is caught") {
    const auto swallow = [](sr::SqlTransaction& transaction) {
        transaction.execute("INSERT INTO stock VALUES (1, 1)");
        CHECK_THROWS_AS(transaction.execute("INSERT INTO stock VALUES (1, 1)"), sr::SqlError);
        CHECK_THROWS_AS(transaction.execute("INSERT INTO stock VALUES (2, 1)"), sr::SqlError);
    };
    CHECK(error_of([&] { stock.transact(swallow); }).kind() == Kind::duplicate);
    CHECK(stock.query<long>("SELECT sku FROM stock").empty());
}

TEST_CASE_METHOD(Fixture, "a body that commits by itself and then throws is no rejection") {
    try {
        stock.transact([](sr::SqlTransaction& transaction) {
            transaction.execute("INSERT INTO stock VALUES (1, 1)");
            transaction.execute("COMMIT");
            throw std::out_of_range{"too late"};
        });
        FAIL("nothing was thrown");
    } catch (const sr::SqlCommitInDoubt&) {
        CHECK_FALSE(Stock::is_rejection(std::current_exception()));
    }
    CHECK(stock.load(1) == 1);
}

TEST_CASE_METHOD(Fixture, "a misused statement is refused, and spoils no connection") {
    check_error([&] { stock.execute("DELETE FROM stock WHERE sku = ?", 1, 2); }, Kind::mismatch,
                "takes 1 parameters, but got 2");
    CHECK(error_of([&] { stock.execute("SELECT 1; SELECT 2"); }).kind() == Kind::other);
    check_error([&] { stock.execute(std::string{"DELETE FROM stock\0 WHERE", 24}); }, Kind::other,
                "NUL");
    check_error([&] { stock.run_script("BEGIN; INSERT INTO stock VALUES (2, 1)"); }, Kind::other,
                "left its transaction open");
    stock.execute("BEGIN");
    stock.execute("INSERT INTO stock VALUES (1, 1)");
    CHECK(database().open(patient).query<long>("SELECT sku FROM stock") == std::vector{1L});
}

TEST_CASE_METHOD(Fixture, "ever-changing statements keep working") {
    for (int number = 0; number < 600; ++number) {
        REQUIRE(stock.query_one<int>("SELECT " + std::to_string(number)) == number);
    }
}

} // namespace sql_test
