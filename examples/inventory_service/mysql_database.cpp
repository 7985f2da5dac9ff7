#include "inventory_service/database.hpp"

#include <serial_router/adapters/mysql.hpp>

#include <utility>

namespace shop {

ProductStore open_mysql_store(const std::string& url, serial_router::SqlTable table) {
    return serial_router::MysqlStore<ProductId, Product>{url, std::move(table)};
}

} // namespace shop
