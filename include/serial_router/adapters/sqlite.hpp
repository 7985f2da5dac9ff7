#pragma once

#include <serial_router/adapters/detail/sqlite/connection.hpp>
#include <serial_router/adapters/detail/sqlite/dialect.hpp>
#include <serial_router/adapters/sql_store.hpp>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {
namespace detail {

inline std::shared_ptr<SqlDatabase> open_sqlite(const std::filesystem::path& path,
                                                const SqlOptions& options) {
    // Later connections must find the same file after the working directory changes.
    std::string name = path.string();
    if (!name.empty() && name != ":memory:" && !name.starts_with("file:")) {
        name = std::filesystem::absolute(path).string();
    }
    auto database = std::make_shared<SqlDatabase>(
        sqlite_dialect,
        [name](std::chrono::milliseconds timeout) {
            return std::make_unique<SqliteConnection>(name, timeout);
        },
        options);
    database->for_statements([](SqlConnection& /*opened*/) {});
    return database;
}

} // namespace detail

/// A `SqlStore` on a SQLite file, which it creates if need be and puts in WAL mode.
template <class Key, class Value>
class SqliteStore : public SqlStore<Key, Value> {
public:
    /// Throws `SqlError` if the file cannot be opened, and `std::invalid_argument` for `:memory:`.
    SqliteStore(const std::filesystem::path& path, SqlTable table, const SqlOptions& options = {})
        : SqlStore<Key, Value>(detail::open_sqlite(path, options), std::move(table)) {}
};

} // namespace serial_router
