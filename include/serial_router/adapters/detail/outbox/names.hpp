#pragma once

#include <serial_router/adapters/detail/sql/dialect.hpp>
#include <serial_router/adapters/sql_table.hpp>

#include <boost/crc.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router::detail::outbox {

/// Of the tables, the triggers and the packed keys. docs/outbox.md describes it.
inline constexpr std::int64_t format_version = 1;

using Form = SqlKeyColumn::Form;

enum class Side { after, before };

/// The names of one outbox's objects. They need no quotes, and fit PostgreSQL's 63 bytes.
struct Names {
    Names(SqlTable followed, SqlNames quoted_names)
        : table(std::move(followed)), quoted(std::move(quoted_names)) {}

    /// With the schema, if the followed table was given one.
    [[nodiscard]] std::string qualified(std::string_view suffix) const {
        return quoted.schema + bare(suffix);
    }

    [[nodiscard]] std::string bare(std::string_view suffix) const {
        return (stem() + "_").append(suffix);
    }

    /// Readable, and made distinct by a checksum of all that the triggers depend on.
    [[nodiscard]] std::string stem() const {
        constexpr std::size_t longest_hint = 30;
        std::string hint = table.name.substr(0, longest_hint);
        for (char& letter : hint) {
            if ((letter < 'a' || letter > 'z') && (letter < '0' || letter > '9')) {
                letter = '_';
            }
        }
        boost::crc_32_type checksum;
        const auto add = [&](const std::string& word) {
            checksum.process_bytes(word.c_str(), word.size() + 1);
        };
        add(table.name);
        for (std::size_t i = 0; i < parts(); ++i) {
            add(table.key[i]);
            add(form(i) == Form::integer ? "integer" : (form(i) == Form::text ? "text" : "blob"));
        }
        return "outbox_" + hint + "_" + std::to_string(checksum.checksum());
    }

    [[nodiscard]] std::size_t parts() const { return quoted.key.size(); }
    [[nodiscard]] Form form(std::size_t part) const { return quoted.key[part].form; }

    /// The columns of `changes` for the key that a row has after a change, or had before it.
    static std::string key_column(Side side, std::size_t part) {
        return (side == Side::before ? "old_key_" : "key_") + std::to_string(part + 1);
    }
    [[nodiscard]] std::string key_columns(Side side) const {
        return sql_list(parts(), ", ", [&](std::size_t part) { return key_column(side, part); });
    }

    SqlTable table;
    SqlNames quoted;
};

} // namespace serial_router::detail::outbox
