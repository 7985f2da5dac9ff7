#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace serial_router {

/// The keys of a call, which converts from one key, a braced list, or a range of keys.
template <class Key>
struct KeyList {
    KeyList() = default;

    KeyList(std::initializer_list<Key> list) : keys(list) {}

    KeyList(std::vector<Key>&& list) noexcept : keys(std::move(list)) {}

    /// One key, or the parts of one in braces.
    template <class... Parts>
        requires(sizeof...(Parts) > 1 && std::constructible_from<Key, Parts...>) ||
                (sizeof...(Parts) == 1 && (std::convertible_to<Parts, Key> && ...))
    KeyList(Parts&&... parts) {
        keys.emplace_back(std::forward<Parts>(parts)...);
    }

    /// Text is never a range of keys: "42" would name the keys 52 and 50.
    template <std::ranges::input_range Range>
        requires(!std::convertible_to<Range, Key>) &&
                (!std::convertible_to<Range, std::string_view>) &&
                std::constructible_from<Key, std::ranges::range_reference_t<Range>>
    KeyList(Range&& range) { // NOLINT(*-forwarding-reference-overload,*-missing-std-forward)
        if constexpr (std::ranges::sized_range<Range>) {
            keys.reserve(static_cast<std::size_t>(std::ranges::size(range)));
        }
        for (auto&& key : range) {
            keys.emplace_back(key);
        }
    }

    std::vector<Key> keys;
};

} // namespace serial_router
