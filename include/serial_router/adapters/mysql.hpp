#pragma once

#include <serial_router/adapters/detail/mysql_connection.hpp>
#include <serial_router/adapters/sql_store.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {
namespace detail {

inline std::string mysql_is_exact(const SqlKeyColumn& column, const std::string& parameter) {
    return "CAST(" + column.name + " AS BINARY) = CAST(" + parameter + " AS BINARY)";
}

/// The plain form would update whichever row any unique index matched, and store a key in whatever
/// spelling its column gives it. So each branch checks the key, and fails through a subquery that
/// gives two rows. In `VALUES`, a column's name stands for what has just been stored in it.
inline SqlTemplate mysql_upsert(const SqlNames& names) {
    const std::size_t parts = names.key.size();
    const std::size_t width = parts + names.written.size();
    SqlTemplate upsert;
    const auto if_exact = [&](const auto& value) {
        const std::string is_exact = sql_list(parts, " AND ", [&](std::size_t i) {
            return mysql_is_exact(names.key[i], upsert.pick(i));
        });
        return "IF(" + is_exact + ", " + value() + ", (SELECT NULL UNION ALL SELECT NULL))";
    };
    upsert.sql = "INSERT INTO " + sql_insert_target(names) + " VALUES (";
    upsert.sql += sql_list(width, ", ", [&](std::size_t i) {
        // With no column after the key, the check sees its last part unset and always fails.
        return i + 1 < width ? upsert.pick(i) : if_exact([&] { return upsert.pick(i); });
    });
    const std::string& first = names.key.front().name;
    upsert.sql += ") ON DUPLICATE KEY UPDATE " + first + " = " + if_exact([&] { return first; });
    for (const std::string& column : names.written) {
        upsert.sql.append(", ").append(column).append(" = VALUES(").append(column).append(")");
    }
    return upsert;
}

inline constexpr SqlDialect mysql_dialect{
    .product = SqlDialect::Product::mysql,
    .quote = '`',
    .writers = SqlDialect::Writers::separate,
    .unique_indexes = "SELECT index_name, column_name FROM information_schema.statistics"
                      " WHERE table_name = ? AND table_schema = COALESCE(?, DATABASE())"
                      " AND non_unique = 0",
    .table_faults = "SELECT CONCAT('uses the ', engine, ' engine, which has no transactions')"
                    " FROM information_schema.tables JOIN information_schema.engines USING (engine)"
                    " WHERE table_name = ? AND table_schema = COALESCE(?, DATABASE())"
                    " AND transactions <> 'YES'",
    .is_exact = mysql_is_exact,
    .upsert = mysql_upsert,
    // A column outside the mapping that has no default, or no privilege to insert.
    .rules_out_upsert =
        [](const SqlError& error) { return error.code() == "1364" || error.code() == "1142"; },
};

inline std::shared_ptr<SqlDatabase> open_mysql(const std::string& url, const SqlOptions& options) {
    return std::make_shared<SqlDatabase>(
        mysql_dialect,
        [server = std::make_shared<MysqlServer>(url)](std::chrono::milliseconds timeout) {
            return std::make_unique<MysqlConnection>(server, timeout);
        },
        options);
}

} // namespace detail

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
