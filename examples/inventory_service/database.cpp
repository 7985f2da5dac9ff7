#include "inventory_service/database.hpp"

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/sqlite.hpp>

#include <algorithm>
#include <stdexcept>

namespace shop {
namespace {

namespace sr = serial_router;

/// The databases differ in how they spell a key, a key that they generate, and text in UTF-8.
std::string create_tables(const std::string& key, const std::string& generated_key,
                          const std::string& encoding = "") {
    return "CREATE TABLE IF NOT EXISTS products (id " + key + R"(,
                name VARCHAR(200) )" +
           encoding + R"( NOT NULL,
                price_cents BIGINT NOT NULL CHECK (price_cents >= 0),
                stock BIGINT NOT NULL CHECK (stock >= 0));
            CREATE TABLE IF NOT EXISTS orders (id )" +
           generated_key + R"(,
                item_count INTEGER NOT NULL,
                placed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP);
            CREATE TABLE IF NOT EXISTS order_items (
                order_id BIGINT NOT NULL,
                line INTEGER NOT NULL,
                product_id BIGINT NOT NULL,
                quantity BIGINT NOT NULL,
                price_cents BIGINT NOT NULL,
                PRIMARY KEY (order_id, line),
                FOREIGN KEY (order_id) REFERENCES orders (id)))";
}

} // namespace

Database open_database(const std::string& url) {
    const sr::SqlTable table{.name = "products", .key = {"id"}};
    if (constexpr std::string_view scheme = "sqlite:"; url.starts_with(scheme)) {
        sr::SqliteStore<ProductId, Product> products{url.substr(scheme.size()), table};
        products.run_script(
            create_tables("INTEGER PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT"));
        return {products, "SELECT last_insert_rowid()"};
    }
    if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
        sr::PostgresStore<ProductId, Product> products{url, table};
        // Without the lock, two sessions can both find a table missing, and one then fails.
        products.run_script("BEGIN; SELECT pg_advisory_xact_lock(hashtext('inventory_service'));" +
                            create_tables("BIGINT PRIMARY KEY", "BIGSERIAL PRIMARY KEY") +
                            "; COMMIT");
        return {products, "SELECT lastval()"};
    }
    if (url.starts_with("mysql://")) {
        ProductStore products = open_mysql_store(url, table);
        products.run_script(create_tables("BIGINT PRIMARY KEY", "BIGINT AUTO_INCREMENT PRIMARY KEY",
                                          "CHARACTER SET utf8mb4"));
        return {products, "SELECT LAST_INSERT_ID()"};
    }
    throw std::invalid_argument{"--store must begin with sqlite:, postgresql:// or mysql://"};
}

OrderId Database::place_order(sr::SqlTransaction& transaction, std::vector<OrderItem> items) const {
    transaction.execute("INSERT INTO orders (item_count) VALUES (?)", items.size());
    const OrderId order = transaction.query_one<OrderId>(last_id_query).value();

    // Instances that lock rows in the same order cannot deadlock.
    std::ranges::sort(items, {}, &OrderItem::id);
    int line = 0;
    OrderItem so_far{}; // What earlier lines took of the same product, which a rollback gives back.
    for (const auto& [id, quantity] : items) {
        if (id != so_far.id) {
            so_far = {id, 0};
        }
        const auto taken =
            transaction.execute("UPDATE products SET stock = stock - ? WHERE id = ? AND stock >= ?",
                                quantity, id, quantity);
        const auto product = transaction.query_one<Product>(
            "SELECT name, price_cents, stock FROM products WHERE id = ?", id);
        if (!product) {
            throw NoSuchProduct{id};
        }
        if (taken == 0) {
            throw TooFewLeft{id, product->stock + so_far.quantity};
        }
        so_far.quantity += quantity;
        transaction.execute("INSERT INTO order_items VALUES (?, ?, ?, ?, ?)", order, ++line, id,
                            quantity, product->price_cents);
    }
    return order;
}

} // namespace shop
