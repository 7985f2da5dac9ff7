#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace serial_router::detail {

struct PostgresFree {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(PQconninfoOption* options) const { PQconninfoFree(options); }
    void operator()(void* memory) const { PQfreemem(memory); }
};

template <class T>
using PostgresOwned = std::unique_ptr<T, PostgresFree>;

/// The ids of built-in types never change.
namespace postgres_type {
inline constexpr Oid boolean = 16, bytea = 17, int8 = 20, int2 = 21, int4 = 23, text = 25,
                     float4 = 700, float8 = 701, bpchar = 1042, varchar = 1043;
} // namespace postgres_type

/// Whether to ask for a statement's rows in binary, which spares a `bytea` its trip through
/// hexadecimal. The choice holds for all columns, so each must be one that `postgres_binary` reads.
inline bool postgres_prefers_binary(const PGresult* description) {
    using namespace postgres_type;
    constexpr std::array readable{boolean, bytea, int8, int2, int4, text, bpchar, varchar};
    bool has_bytea = false;
    for (int column = 0; column < PQnfields(description); ++column) {
        const Oid type = PQftype(description, column);
        if (std::ranges::find(readable, type) == readable.end()) {
            return false;
        }
        has_bytea = has_bytea || type == bytea;
    }
    return has_bytea;
}

inline SqlValue postgres_binary(Oid type, std::string_view bytes) {
    switch (type) {
    case postgres_type::boolean:
    case postgres_type::int2:
    case postgres_type::int4:
    case postgres_type::int8: {
        std::int64_t number = (bytes.front() & 0x80) != 0 ? -1 : 0;
        for (const char byte : bytes) {
            number = (number * 256) + (byte & 0xFF);
        }
        return number;
    }
    case postgres_type::bytea: return SqlBlob{std::string{bytes}};
    default: return std::string{bytes};
    }
}

inline SqlValue postgres_value(const PGresult* result, int row, int column) {
    if (PQgetisnull(result, row, column) != 0) {
        return {};
    }
    const std::string_view text{PQgetvalue(result, row, column),
                                static_cast<std::size_t>(PQgetlength(result, row, column))};
    if (PQfformat(result, column) == 1) {
        return postgres_binary(PQftype(result, column), text);
    }
    switch (PQftype(result, column)) {
    case postgres_type::boolean: return std::int64_t{text == "t" ? 1 : 0};
    case postgres_type::int2:
    case postgres_type::int4:
    case postgres_type::int8:
        if (const auto number = parse_number<std::int64_t>(text)) {
            return *number;
        }
        break;
    case postgres_type::float4:
    case postgres_type::float8:
        if (const auto number = parse_number<double>(text)) {
            return *number;
        }
        break;
    case postgres_type::bytea: {
        std::size_t size = 0;
        const PostgresOwned<void> bytes{
            PQunescapeBytea(reinterpret_cast<const unsigned char*>(text.data()), &size)};
        if (!bytes) {
            throw std::bad_alloc{};
        }
        return SqlBlob{{static_cast<const char*>(bytes.get()), size}};
    }
    default: break;
    }
    return std::string{text};
}

inline SqlResult postgres_rows(PGresult* result) {
    const int rows = PQntuples(result);
    const int width = PQnfields(result);
    SqlResult converted;
    converted.width = static_cast<std::size_t>(width);
    converted.cells.reserve(static_cast<std::size_t>(rows) * converted.width);
    for (int row = 0; row < rows; ++row) {
        for (int column = 0; column < width; ++column) {
            converted.cells.push_back(postgres_value(result, row, column));
        }
    }
    if (!std::string_view{PQcmdStatus(result)}.starts_with("SELECT")) {
        converted.affected = parse_number<std::uint64_t>(PQcmdTuples(result)).value_or(0);
    }
    return converted;
}

inline SqlError postgres_error(SqlErrorKind kind, std::string_view message, std::string code = {}) {
    message = message.substr(0, message.find_last_not_of('\n') + 1);
    return {kind, std::string{"PostgreSQL: "}.append(message), std::move(code)};
}

inline SqlError postgres_error(const PGresult* result) {
    const auto field = [&](int name) {
        const char* text = PQresultErrorField(result, name);
        return std::string{text == nullptr ? "" : text};
    };
    const std::string code = field(PG_DIAG_SQLSTATE);
    SqlErrorKind kind = SqlErrorKind::other;
    if (field(PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR" || code.starts_with("08") ||
        code == "40003") {
        kind = SqlErrorKind::connection_lost; // Only a plain ERROR promises a rollback.
    } else if (code == "0A000" && field(PG_DIAG_SOURCE_FUNCTION) == "RevalidateCachedQuery") {
        kind = SqlErrorKind::unreachable; // A column changed type; a new connection prepares anew.
    } else if (code == "23505") {
        kind = SqlErrorKind::duplicate;
    } else if (code.starts_with("23")) {
        kind = SqlErrorKind::constraint;
    } else if (code.starts_with("22")) {
        kind = SqlErrorKind::mismatch;
    } else if (code == "40001" || code == "40P01") {
        kind = SqlErrorKind::conflict;
    } else if (code == "57014" || code == "55P03") {
        kind = SqlErrorKind::timed_out;
    }
    // The detail is left out, because it quotes whole rows.
    const std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
    return postgres_error(kind, message.empty() ? PQresultErrorMessage(result) : message, code);
}

} // namespace serial_router::detail
