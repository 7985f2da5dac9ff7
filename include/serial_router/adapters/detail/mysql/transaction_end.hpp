#pragma once

#include <serial_router/adapters/detail/sql/words.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace serial_router::detail {

/// Removes the next run of letters from `sql` and gives it. MySQL runs what is in a comment that
/// begins `/*!`, and MariaDB also `/*M!`.
inline std::string_view mysql_next_word(std::string_view& sql) {
    while (!sql.empty() && !is_letter(sql.front())) {
        std::size_t length = 1;
        if (sql.starts_with("/*!") || sql.starts_with("/*M!")) {
            length = sql.find('!');
        } else if (sql.starts_with("/*")) {
            length = std::min(sql.find("*/", 2), sql.size()) + 2;
        } else if (sql.starts_with("--") || sql.starts_with('#')) {
            length = sql.find('\n');
        }
        sql.remove_prefix(std::min(length, sql.size()));
    }
    const std::string_view word{sql.begin(), std::ranges::find_if_not(sql, is_letter)};
    sql.remove_prefix(word.size());
    return word;
}

/// Whether MySQL may end the open transaction when it runs `sql`. It tells its client, but
/// Boost.MySQL does not pass that on, so this goes by the words.
inline bool mysql_ends_transaction(std::string_view sql) {
    constexpr auto enders = std::to_array<std::string_view>(
        {"alter",    "analyze", "begin",    "check",     "commit", "create", "drop",  "flush",
         "grant",    "install", "lock",     "optimize",  "rename", "repair", "reset", "revoke",
         "rollback", "start",   "truncate", "uninstall", "unlock", "xa"});
    const std::string_view first = mysql_next_word(sql);
    const std::string_view second = mysql_next_word(sql);
    if (same_word(first, "set")) {
        std::string_view word = second;
        while (!word.empty() && !same_word(word, "autocommit")) {
            word = mysql_next_word(sql);
        }
        return !word.empty() || same_word(second, "password");
    }
    return find_word(enders, first) != enders.end() && !same_word(second, "temporary") &&
           !(same_word(first, "rollback") && same_word(second, "to"));
}

} // namespace serial_router::detail
