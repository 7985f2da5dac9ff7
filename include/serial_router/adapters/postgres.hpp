#pragma once

#include <serial_router/adapters/detail/postgres/connection.hpp>
#include <serial_router/adapters/detail/postgres/dialect.hpp>
#include <serial_router/adapters/detail/postgres/url.hpp>
#include <serial_router/adapters/sql_store.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {
namespace detail {

inline std::shared_ptr<SqlDatabase> open_postgres(const std::string& url,
                                                  const SqlOptions& options) {
    check_postgres_url(url);
    return std::make_shared<SqlDatabase>(
        postgres_dialect,
        [url](std::chrono::milliseconds timeout) {
            return std::make_unique<PostgresConnection>(url, timeout);
        },
        options);
}

} // namespace detail

/// A `SqlStore` on PostgreSQL, through libpq.
template <class Key, class Value>
class PostgresStore : public SqlStore<Key, Value> {
public:
    /// Takes a libpq URL or keyword string, and throws `std::invalid_argument` for a bad one.
    /// Connects on first use.
    PostgresStore(const std::string& url, SqlTable table, const SqlOptions& options = {})
        : SqlStore<Key, Value>(detail::open_postgres(url, options), std::move(table)) {}
};

} // namespace serial_router
