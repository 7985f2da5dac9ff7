#pragma once

#include <algorithm>
#include <ranges>
#include <string_view>

namespace serial_router::detail {

// These know only ASCII, so that the program's locale cannot change what SQL means.

constexpr char lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr bool is_letter(char letter) {
    return lower_case(letter) >= 'a' && lower_case(letter) <= 'z';
}

/// Whatever their case.
constexpr bool same_word(std::string_view one, std::string_view other) {
    return std::ranges::equal(one, other, {}, lower_case, lower_case);
}

template <std::ranges::forward_range Words>
auto find_word(const Words& words, std::string_view wanted) {
    return std::ranges::find_if(words,
                                [&](std::string_view word) { return same_word(word, wanted); });
}

} // namespace serial_router::detail
