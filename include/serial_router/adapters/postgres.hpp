#pragma once

#include <serial_router/adapters/detail/postgres_connection.hpp>
#include <serial_router/adapters/sql_store.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router {
namespace detail {

inline std::string postgres_spelling(const SqlKeyColumn& column) {
    // The cast also drops the padding of char(n).
    return column.form == SqlKeyColumn::Form::text ? column.name + "::text" : column.name;
}

inline std::string postgres_is_exact(const SqlKeyColumn& column, const std::string& parameter) {
    return column.form == SqlKeyColumn::Form::blob
               ? column.name + " = " + parameter
               : column.name + "::text COLLATE \"C\" = " + parameter;
}

/// `ON CONFLICT` would not do: it checks NOT NULL on the columns that the mapping does not name
/// even if the row exists. A key that the insert respells divides by zero, and so rolls back.
inline SqlTemplate postgres_upsert(const SqlNames& names) {
    const std::size_t parts = names.key.size();
    const std::size_t width = parts + names.written.size();
    SqlTemplate upsert;
    for (std::size_t i = 0; i < width + parts; ++i) {
        upsert.picks.push_back(i % width);
    }
    const auto parameter = [](std::size_t i) { return std::string{"$"} + std::to_string(i + 1); };
    const std::string is_exact = sql_list(parts, " AND ", [&](std::size_t i) {
        return postgres_is_exact(names.key[i], parameter(width + i));
    });
    upsert.sql = "WITH updated AS (" + sql_update(names, parameter) + " AND " + is_exact +
                 " RETURNING 1) INSERT INTO " + sql_insert_target(names) + " SELECT " +
                 sql_list(width, ", ", parameter) +
                 " WHERE NOT EXISTS (SELECT FROM updated) RETURNING 1 / (" + is_exact + ")::int";
    return upsert;
}

inline constexpr SqlDialect postgres_dialect{
    .product = SqlDialect::Product::postgres,
    .unique_indexes =
        "SELECT relname, attname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid"
        " CROSS JOIN generate_series(0, indnkeyatts - 1) AS place"
        " LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[place]"
        " WHERE indrelid = to_regclass(concat_ws('.', quote_ident($2), quote_ident($1)))"
        " AND indisunique AND indisvalid AND indpred IS NULL",
    .spelling = postgres_spelling,
    .in_array = [](const SqlKeyColumn& column) { return column.name + " = ANY(?)"; },
    .remember_version = "set_config('serial_router.row_version', ctid::text, true)",
    .is_remembered_version = "ctid = current_setting('serial_router.row_version')::tid",
    .is_exact = postgres_is_exact,
    .upsert = postgres_upsert,
    // A key that is GENERATED ALWAYS, no privilege to insert, or a rule on the table.
    .rules_out_upsert =
        [](const SqlError& error) {
            return error.code() == "428C9" || error.code() == "42501" || error.code() == "0A000";
        },
};

inline void check_postgres_url(const std::string& url) {
    if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
        check_password_is_escaped("PostgreSQL", url);
    } else if (const std::string_view keyword = std::string_view{url}.substr(0, url.find('='));
               keyword.size() == url.size() || keyword.find(':') != std::string_view::npos) {
        throw_bad_url("PostgreSQL", "expected postgresql://user:password@host:port/database");
    }
    char* error = nullptr;
    const PostgresOwned<PQconninfoOption> options{PQconninfoParse(url.c_str(), &error)};
    const PostgresOwned<void> owned_error{error};
    if (!options) {
        // What libpq quotes may be the password, and its quotation marks vary with the locale.
        constexpr std::string_view plain =
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ ,:-";
        const std::string_view cause = error == nullptr ? "out of memory" : error;
        throw_bad_url("PostgreSQL",
                      std::string{cause.substr(0, cause.find_first_not_of(plain))} + "(not shown)");
    }
}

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
