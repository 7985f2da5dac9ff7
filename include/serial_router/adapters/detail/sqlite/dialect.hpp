#pragma once

#include <serial_router/adapters/detail/sql/dialect.hpp>

namespace serial_router::detail {

inline constexpr SqlDialect sqlite_dialect{
    .product = SqlDialect::Product::sqlite,
    // SQLite would read an unknown name in double quotes as a string.
    .quote = '`',
    .begin = "BEGIN IMMEDIATE",
    .lock_rows = "",
    .writers = SqlDialect::Writers::single,
    // An INTEGER PRIMARY KEY is the row id, and has no index.
    .unique_indexes =
        "SELECT list.name, info.name FROM pragma_index_list(?1, ?2) AS list,"
        " pragma_index_info(list.name, ?2) AS info WHERE list.`unique` AND NOT list.partial"
        " UNION ALL SELECT '', name FROM pragma_table_info(?1, ?2) WHERE pk"
        " UNION ALL VALUES ('rowid', 'rowid')",
};

} // namespace serial_router::detail
