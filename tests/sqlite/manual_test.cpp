// The samples in docs/sql-stores.md.

#include "support/temp_dir.hpp"

#include <serial_router/adapters/sqlite.hpp>

#include <catch2/catch_test_macros.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

namespace sql_manual {

namespace sr = serial_router;

struct Product {
    std::string name;
    int stock = 0;
    std::optional<double> weight;
};
BOOST_DESCRIBE_STRUCT(Product, (), (name, stock, weight))

TEST_CASE("the manual's samples work") {
    const support::TempDir directory;
    const std::string path = directory.file("shop.db");

    sr::SqliteStore<long, Product> products{path, {.name = "products", .key = {"id"}}};
    products.run_script(R"(
        CREATE TABLE IF NOT EXISTS products (id INTEGER PRIMARY KEY, name TEXT, stock INT, weight REAL);
        CREATE TABLE IF NOT EXISTS prices (id INT, currency TEXT, cents INT, UNIQUE (id, currency)))");
    products.save(7, {.name = "kettle", .stock = 10, .weight = 1.2});

    sr::SqlStore<std::tuple<long, std::string>, int> prices{
        products, {.name = "prices", .key = {"id", "currency"}, .columns = {"cents"}}};
    prices.save({7, "EUR"}, 2500);

    const auto buy_two = [](sr::SqlTransaction& transaction) {
        const char* take = "UPDATE products SET stock = stock - ? WHERE id = ? AND stock >= ?";
        if (transaction.execute(take, 2, 7, 2) == 0) {
            throw std::out_of_range{"sold out"};
        }
        return transaction.query_one<int>("SELECT 2 * cents FROM prices WHERE id = ?", 7);
    };

    products.transact(
        [&](sr::SqlTransaction& transaction) { CHECK(buy_two(transaction) == 5000); });
    CHECK(products.load(7).value().stock == 8);
}

} // namespace sql_manual
