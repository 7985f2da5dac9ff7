#pragma once

#include <serial_router/adapters/detail/postgres/results.hpp>
#include <serial_router/adapters/detail/sql/network.hpp>

#include <libpq-fe.h>

#include <string>
#include <string_view>

namespace serial_router::detail {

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

} // namespace serial_router::detail
