#pragma once

#include <serial_router/adapters/detail/outbox/names.hpp>
#include <serial_router/adapters/detail/sql/dialect.hpp>

#include <array>
#include <string>
#include <string_view>

namespace serial_router::detail::outbox {

/// What `Dialect::Wake::watch` gives.
enum class Watch {
    mine,   ///< Writers that start from now on notify, and the others have finished.
    theirs, ///< Another relay watches, and notifies when it has fanned out.
    none,   ///< A writer that will not notify is at work.
};

/// How one database's outbox differs from the others'.
struct Dialect {
    /// The server's time in milliseconds since 1970.
    std::string_view now;
    /// The definition of a change's id, and the value that a trigger gives it, if any.
    std::string_view id_column;
    std::string_view new_id = {};
    std::string_view text_type;
    std::string_view blob_type;
    std::string_view name_type = "TEXT";
    std::string_view table_options = {};
    /// Around an insert's table and values, these leave an existing row alone.
    std::string_view insert_new = "INSERT INTO ";
    std::string_view unless_present = " ON CONFLICT DO NOTHING";
    std::string_view skip_locked = " FOR UPDATE SKIP LOCKED";
    /// Run by a relay's connection first. Whatever it commits may be lost in a crash without harm.
    std::string_view session = {};

    /// What is recorded for a key's column.
    std::string (*recorded)(const std::string& column, Form) = nullptr;
    /// Deletes the rows whose ids are in a JSON array, and waits for no other row.
    std::string (*delete_by_ids)(const std::string& table) = nullptr;

    /// The suffixes of the triggers' names.
    std::array<std::string_view, 3> triggers;
    std::string (*create_triggers)(const Dialect&, const Names&) = nullptr;
    std::string (*drop_triggers)(const Dialect&, const Names&) = nullptr;
    /// Makes the statements that install an outbox fit to run. Optional.
    std::string (*enclose)(const Names&, const std::string& statements) = nullptr;

    // These take the followed table's name, and its schema or NULL.

    /// Gives the names of the table's triggers that fire.
    std::string (*live_triggers)(const Names&) = nullptr;
    /// Gives the columns that a trigger cannot spell as the store does. Optional.
    std::string_view unfit_columns = {};

    /// The statements that let a relay sleep until there is a change.
    struct Wake {
        std::string listen;
        std::string watch; ///< Gives a `Watch`.
        std::string unwatch;
        std::string notify;
    };
    /// Optional: a relay polls.
    Wake (*wake)(const Names&) = nullptr;
};

/// An insert into `changes`. `clauses`, if any, are those of a `SELECT` of the values.
inline std::string record(const Dialect& dialect, const std::string& changes,
                          const std::string& columns, const std::string& values,
                          const std::string& clauses = {}) {
    const bool gives_id = !dialect.new_id.empty();
    const std::string row = std::string{dialect.new_id} + (gives_id ? ", " : "") +
                            std::string{dialect.now} + ", " + values;
    return "INSERT INTO " + changes + (gives_id ? " (id, " : " (") + "recorded_at, " + columns +
           ")\n    " + (clauses.empty() ? "VALUES (" + row + ")" : "SELECT " + row + clauses);
}

inline std::string record_everything(const Dialect& dialect, const std::string& changes) {
    return record(dialect, changes, "everything", "1");
}

/// `after` and `before` are each `NEW`, `OLD`, a table's alias, or empty where there is no such
/// row. An update records both keys in one row, which costs a writer less than comparing them.
inline std::string record_keys(const Dialect& dialect, const Names& names,
                               const std::string& changes, const std::string& after,
                               const std::string& before, const std::string& clauses = {}) {
    const auto key_of = [&](const std::string& row) {
        return sql_list(names.parts(), ", ", [&](std::size_t part) {
            return row.empty() ? "NULL"
                               : dialect.recorded(row + "." + names.quoted.key[part].name,
                                                  names.form(part));
        });
    };
    return record(dialect, changes,
                  names.key_columns(Side::after) + ", " + names.key_columns(Side::before),
                  key_of(after) + ", " + key_of(before), clauses);
}

} // namespace serial_router::detail::outbox
