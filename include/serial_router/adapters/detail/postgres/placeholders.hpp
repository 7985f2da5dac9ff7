#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>

namespace serial_router::detail {

inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

inline bool is_word_letter(char letter) {
    const auto byte = static_cast<unsigned char>(letter);
    return std::isalnum(byte) != 0 || letter == '_' || byte >= 0x80;
}

/// The length of `text` up to the end of the first `closer` at or after `from`, or all of it.
inline std::size_t length_through(std::string_view text, std::string_view closer,
                                  std::size_t from) {
    const std::size_t found = text.find(closer, from);
    return found == std::string_view::npos ? text.size() : found + closer.size();
}

inline std::size_t escape_string_length(std::string_view sql) {
    std::size_t end = 2;
    while (end < sql.size()) {
        if (sql[end] == '\\' || sql.substr(end, 2) == "''") {
            end += 2;
        } else if (sql[end++] == '\'') {
            break;
        }
    }
    return std::min(end, sql.size());
}

inline std::size_t nested_comment_length(std::string_view sql) {
    std::size_t end = 2;
    for (std::size_t depth = 1; depth > 0 && end < sql.size(); ++end) {
        const std::string_view pair = sql.substr(end, 2);
        if (pair == "/*" || pair == "*/") {
            depth = pair == "/*" ? depth + 1 : depth - 1;
            ++end;
        }
    }
    return end;
}

/// The length of the string, quoted name, comment, word or single character that starts `sql`.
inline std::size_t postgres_token_length(std::string_view sql) {
    if (sql.starts_with("E'") || sql.starts_with("e'")) {
        return escape_string_length(sql);
    }
    if (sql.starts_with("/*")) {
        return nested_comment_length(sql);
    }
    if (sql.starts_with("--")) {
        return length_through(sql, "\n", 2);
    }
    if (sql[0] == '\'' || sql[0] == '"') {
        return length_through(sql, sql.substr(0, 1), 1);
    }
    const bool is_dollar = sql[0] == '$';
    std::size_t end = 1;
    while ((is_dollar || is_word_letter(sql[0])) && end < sql.size() &&
           (is_word_letter(sql[end]) || (!is_dollar && sql[end] == '$'))) {
        ++end;
    }
    const bool opens_string = is_dollar && end < sql.size() && sql[end] == '$' && !is_digit(sql[1]);
    return opens_string ? length_through(sql, sql.substr(0, end + 1), end + 1) : end;
}

/// Turns each `?` into `$1`, `$2` and so on. A statement that already uses those is left alone, and
/// so can use the `?` operators.
inline std::string number_placeholders(std::string_view sql) {
    std::string numbered;
    std::size_t count = 0;
    for (std::string_view rest = sql; !rest.empty();) {
        const std::string_view token = rest.substr(0, postgres_token_length(rest));
        rest.remove_prefix(token.size());
        if (token.size() > 1 && token[0] == '$' && is_digit(token[1])) {
            return std::string{sql};
        }
        if (token == "?") {
            // The spaces keep `LIMIT?` and `?AND` from becoming one word.
            numbered.append(" $").append(std::to_string(++count)).append(" ");
        } else {
            numbered.append(token);
        }
    }
    return numbered;
}

} // namespace serial_router::detail
