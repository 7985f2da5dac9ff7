#pragma once

#include <serial_router/key_hash.hpp>

#include <concepts>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace serial_router::detail {

/// A key as `HotKey::key` describes it.
template <RouterKey Key>
[[nodiscard]] std::string key_text(const Key& key) {
    if constexpr (std::integral<Key>) {
        return std::to_string(key);
    } else if constexpr (std::is_enum_v<Key>) {
        return std::to_string(static_cast<std::underlying_type_t<Key>>(key));
    } else if constexpr (std::convertible_to<const Key&, std::string_view>) {
        return std::string(std::string_view(key).substr(0, 200));
    } else if constexpr (TupleLike<Key> && !StdHashable<Key> && !HasHashValue<Key>) {
        return std::apply(
            [](const auto&... part) {
                std::string text;
                ((text += ':', text += key_text(part)), ...);
                return text.erase(0, 1);
            },
            key);
    } else {
        return '#' + std::to_string(KeyHash<Key>{}(key));
    }
}

} // namespace serial_router::detail
