#pragma once

#include <boost/container_hash/hash.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>

namespace serial_router {
namespace detail {

template <class Key>
concept StdHashable = requires(const Key& key) {
    { std::hash<Key>{}(key) } -> std::convertible_to<std::size_t>;
};

template <class Key>
concept HasHashValue = requires(const Key& key) {
    { hash_value(key) } -> std::convertible_to<std::size_t>;
};

template <class Key>
concept TupleLike = requires { std::tuple_size<Key>::value; };

/// Spreads every input bit over the whole word; `std::hash` of an integer is the identity.
constexpr std::uint64_t mix_bits(std::uint64_t bits) noexcept {
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
#ifdef __SIZEOF_INT128__
    // One multiplication, whose top bits also spread consecutive integers evenly.
    const auto product = __uint128_t{bits} * golden_ratio;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
#else
    bits = (bits ^ (bits >> 32U)) * golden_ratio;
    bits = (bits ^ (bits >> 32U)) * golden_ratio;
    return bits ^ (bits >> 32U);
#endif
}

} // namespace detail

/// A key is copyable, has `==`, and has a `std::hash`, a `hash_value` that argument-dependent
/// lookup finds, or is a tuple, pair or array of such. Comparing and hashing must not throw.
template <class Key>
concept RouterKey =
    std::copy_constructible<Key> && std::equality_comparable<Key> &&
    (detail::StdHashable<Key> || detail::HasHashValue<Key> || detail::TupleLike<Key>);

/// The hash that the router and `MemoryCache` use. All of its bits are usable.
template <RouterKey Key>
struct KeyHash {
    using is_avalanching = std::true_type;

    [[nodiscard]] std::uint64_t operator()(const Key& key) const {
        if constexpr (std::same_as<Key, std::string>) {
            return detail::mix_bits(boost::hash<Key>{}(key));
        } else if constexpr (detail::StdHashable<Key>) {
            return detail::mix_bits(std::hash<Key>{}(key));
        } else if constexpr (detail::HasHashValue<Key>) {
            return detail::mix_bits(hash_value(key));
        } else {
            return std::apply(
                []<class... Part>(const Part&... part) {
                    std::uint64_t hash = 0;
                    ((hash = detail::mix_bits(hash + 1) ^ KeyHash<Part>{}(part)), ...);
                    return hash;
                },
                key);
        }
    }
};

} // namespace serial_router
