#pragma once

#include <serial_router/adapters/detail/mysql/connection.hpp>
#include <serial_router/adapters/detail/mysql/dialect.hpp>
#include <serial_router/adapters/sql_store.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {
namespace detail {

inline std::shared_ptr<SqlDatabase> open_mysql(const std::string& url, const SqlOptions& options) {
    return std::make_shared<SqlDatabase>(
        mysql_dialect,
        [server = std::make_shared<MysqlServer>(url)](std::chrono::milliseconds timeout) {
            return std::make_unique<MysqlConnection>(server, timeout);
        },
        options);
}

} // namespace detail

/// The native handle of a `MysqlStore`'s transaction: a `boost::mysql::connection`. Use only its
/// blocking members.
using MysqlHandle = detail::MysqlClient;

/// A `SqlStore` on MySQL or MariaDB, through Boost.MySQL.
template <class Key, class Value>
class MysqlStore : public SqlStore<Key, Value> {
public:
    /// Takes `mysql://user:password@host:port/database`, and throws `std::invalid_argument` for a
    /// bad URL. Connects on first use.
    MysqlStore(const std::string& url, SqlTable table, const SqlOptions& options = {})
        : SqlStore<Key, Value>(detail::open_mysql(url, options), std::move(table)) {}
};

} // namespace serial_router
