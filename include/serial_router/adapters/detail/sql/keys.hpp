#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace serial_router::detail {

/// Equal for two keys only if every part is spelled alike, whatever type the database gave it.
inline std::string key_spelling(std::span<const SqlValue> key) {
    std::string spelling = sql_text(key.front());
    for (const SqlValue& part : key.subspan(1)) {
        const std::size_t length = spelling.size();
        spelling.append(sql_text(part)).append(":").append(std::to_string(length));
    }
    return spelling;
}

[[noreturn]] inline void throw_inexact_key(const std::string& table) {
    throw SqlError(SqlErrorKind::inexact_key,
                   "table " + table +
                       " holds or would store this key under another spelling (such as another "
                       "case, trailing spaces or leading zeros); use the database's spelling");
}

[[noreturn]] inline void throw_key_not_unique(const std::string& table) {
    throw SqlError(SqlErrorKind::mismatch,
                   "the key columns of table " + table +
                       " are not unique: they need a primary key or a unique index");
}

/// For rows that matched a key under another spelling. Throws if that is because the column's type
/// never gives back the spelling of a key like `sample`, so that every row would seem absent.
inline void check_key_types(const SqlResult& found, std::span<const SqlValue> sample,
                            const std::string& table) {
    for (std::size_t i = 0; i < found.size(); ++i) {
        for (std::size_t part = 0; part < sample.size(); ++part) {
            const std::string spelling = sql_text(found.row(i)[part]);
            if (std::holds_alternative<std::string>(sample[part])
                    ? spelling.starts_with("\\x") && !sql_text(sample[part]).starts_with("\\x")
                    : std::holds_alternative<std::int64_t>(sample[part]) &&
                          spelling.find('.') != std::string::npos) {
                throw SqlError(SqlErrorKind::mismatch,
                               "a key column of table " + table +
                                   " does not suit its C++ type: bytea needs a key of bytes, and a "
                                   "number with decimals a string");
            }
        }
    }
}

/// Whether a select for `key` found its row. A write must not go on if it found another spelling.
inline bool found_exactly(const SqlResult& found, std::span<const SqlValue> key,
                          const std::string& table) {
    const std::string wanted = key_spelling(key);
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (key_spelling(found.row(i).first(key.size())) != wanted) {
            throw_inexact_key(table);
        }
    }
    if (found.size() > 1) {
        throw_key_not_unique(table);
    }
    return found.size() == 1;
}

} // namespace serial_router::detail
