#pragma once

#include <serial_router/adapters/detail/outbox/dialect.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

// MySQL and SQLite: a trigger has one event and one statement, and nothing wakes a relay.

namespace serial_router::detail::outbox {

inline constexpr std::array<std::string_view, 3> row_triggers{"insert", "update", "delete"};

/// `open` and `close` go around a trigger's statement.
inline std::string create_row_triggers(const Dialect& dialect, const Names& names, const char* open,
                                       const char* close) {
    const auto trigger = [&](const char* suffix, const char* event, const char* after,
                             const char* before) {
        return "CREATE TRIGGER IF NOT EXISTS " + names.qualified(suffix) + " AFTER " + event +
               " ON " + names.quoted.table + " FOR EACH ROW\n  " + open +
               record_keys(dialect, names, names.bare("changes"), after, before) + close + ";\n";
    };
    return trigger("insert", "INSERT", "NEW", "") + trigger("update", "UPDATE", "NEW", "OLD") +
           trigger("delete", "DELETE", "", "OLD");
}

inline std::string drop_row_triggers(const Dialect& dialect, const Names& names) {
    return sql_list(dialect.triggers.size(), "", [&](std::size_t i) {
        return "DROP TRIGGER IF EXISTS " + names.qualified(dialect.triggers[i]) + ";\n";
    });
}

inline constexpr Dialect mysql_dialect{
    .now = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
    // AUTO_INCREMENT may lock the table until the writer's statement ends, and so deadlock.
    .id_column = "BIGINT UNSIGNED PRIMARY KEY",
    .new_id = "UUID_SHORT()",
    .text_type = "LONGBLOB",
    .blob_type = "LONGBLOB",
    .name_type = "VARBINARY(255)",
    .table_options = " ENGINE = InnoDB",
    .insert_new = "INSERT IGNORE INTO ",
    .unless_present = "",
    // The bytes that the store's connection gets.
    .recorded =
        [](const std::string& column, Form form) {
            const std::string bytes = "CAST(" + column + " AS BINARY)";
            return form == Form::integer
                       ? bytes
                       : "IF(CHARSET(" + column + ") = 'binary', " + bytes + ", CAST(CONVERT(" +
                             column + " USING utf8mb4) AS BINARY))";
        },
    // `IN` may scan a small table, and so wait for the rows of open transactions.
    .delete_by_ids =
        [](const std::string& table) {
            return "DELETE " + table +
                   " FROM JSON_TABLE(?, '$[*]' COLUMNS (id BIGINT UNSIGNED PATH '$')) AS ids "
                   "STRAIGHT_JOIN " +
                   table + " FORCE INDEX (PRIMARY) ON " + table + ".id = ids.id";
        },
    .triggers = row_triggers,
    .create_triggers =
        [](const Dialect& dialect, const Names& names) {
            return create_row_triggers(dialect, names, "", "");
        },
    .drop_triggers = drop_row_triggers,
    .live_triggers = [](const Names&) -> std::string {
        return "SELECT trigger_name FROM information_schema.triggers"
               " WHERE event_object_table = ? AND event_object_schema = COALESCE(?, DATABASE())";
    },
    .unfit_columns = "SELECT column_name FROM information_schema.columns"
                     " WHERE table_name = ? AND table_schema = COALESCE(?, DATABASE())"
                     " AND (data_type IN ('timestamp', 'float', 'double') OR datetime_precision)",
};

inline constexpr Dialect sqlite_dialect{
    .now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
    .id_column = "INTEGER PRIMARY KEY",
    // A BLOB column keeps any value as it is.
    .text_type = "BLOB",
    .blob_type = "BLOB",
    .skip_locked = "",
    .session = "PRAGMA synchronous = NORMAL",
    .recorded = [](const std::string& column, Form) { return column; },
    .delete_by_ids =
        [](const std::string& table) {
            return "DELETE FROM " + table + " WHERE id IN (SELECT value FROM json_each(?))";
        },
    .triggers = row_triggers,
    .create_triggers =
        [](const Dialect& dialect, const Names& names) {
            return create_row_triggers(dialect, names, "BEGIN ", "; END");
        },
    .drop_triggers = drop_row_triggers,
    .live_triggers =
        [](const Names& names) {
            return "SELECT name, ?2 FROM " + names.quoted.schema +
                   "sqlite_master WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE";
        },
};

} // namespace serial_router::detail::outbox
