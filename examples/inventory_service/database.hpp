#pragma once

#include "inventory_service/product.hpp"

#include <serial_router/adapters/sql_store.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace shop {

/// Every SQL store converts to this, so one router type serves all three databases.
using ProductStore = serial_router::SqlStore<ProductId, Product>;

struct Database {
    /// Takes the items from stock and records the order, or throws.
    OrderId place_order(serial_router::SqlTransaction& transaction,
                        std::vector<OrderItem> items) const;

    ProductStore products;
    /// The query for the id that the connection generated last.
    std::string_view last_id_query;
};

/// Opens `sqlite:PATH`, `postgresql://...` or `mysql://...`, and creates the tables that are
/// missing. Several instances may do so at once.
Database open_database(const std::string& url);

/// In a file of its own, because Boost.MySQL is slow to compile.
ProductStore open_mysql_store(const std::string& url, serial_router::SqlTable table);

} // namespace shop
