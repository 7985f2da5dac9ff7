#pragma once

#include <serial_router/detail/codec/kinds.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace serial_router {

/// Turns a key into the bytes that name it in a cache outside the process. Two keys must give the
/// same bytes exactly when they are `==`. The bytes carry no version, so that a write by one
/// release of a service reaches the entries of another: they must never change.
///
/// Works unaided for the same types as `Codec`, and gives readable text: `42`, `alice`, and `eu:42`
/// for a tuple or a struct. Specialize it for any other type, or for one whose `==` is not
/// member by member. The specialization is also used where the type is part of another.
template <class Key>
struct KeyCodec {
    /// Appends to `out`, and leaves alone what is there.
    static void encode(const Key& key, std::string& out);
};

namespace detail::codec {

template <class Number>
void append_decimal(Number number, std::string& out) {
    constexpr std::size_t longest = sizeof("-2.2250738585072014e-308");
    std::array<char, longest> text{};
    const char* end = std::to_chars(text.data(), std::to_address(text.end()), number).ptr;
    out.append(text.data(), static_cast<std::size_t>(end - text.data()));
}

/// Appends one part of a compound key and a colon. The part's own colons are escaped.
template <class Part>
void append_key_part(const Part& part, std::string& out) {
    const std::size_t start = out.size();
    KeyCodec<Part>::encode(part, out);
    if (const std::size_t first = out.find_first_of(":\\", start); first != std::string::npos) {
        const std::string rest = out.substr(first);
        out.resize(first);
        for (const char letter : rest) {
            if (letter == ':' || letter == '\\') {
                out.push_back('\\');
            }
            out.push_back(letter);
        }
    }
    out.push_back(':');
}

template <class Key>
void append_compound_key(const Key& key, std::string& out) {
    const std::size_t start = out.size();
    if constexpr (Record<Key>) {
        std::apply([&](const auto&... part) { (append_key_part(part, out), ...); }, fields_of(key));
    } else {
        for (const typename Key::value_type& part : key) {
            append_key_part(part, out);
        }
    }
    // A vector keeps its last colon, which tells {} from {""}.
    if (!Vector<Key> && out.size() > start) {
        out.pop_back();
    }
}

} // namespace detail::codec

template <class Key>
void KeyCodec<Key>::encode(const Key& key, std::string& out) {
    namespace codec = detail::codec;
    if constexpr (std::same_as<Key, std::string>) {
        out.append(key);
    } else if constexpr (std::same_as<Key, char>) {
        out.push_back(key); // As a number, its sign would depend on the platform.
    } else if constexpr (std::same_as<Key, bool> || codec::Integer<Key>) {
        codec::append_decimal(+key, out);
    } else if constexpr (codec::Float<Key>) {
        codec::append_decimal(key == 0 ? Key{} : key, out); // -0.0 == 0.0
    } else if constexpr (codec::Enum<Key>) {
        using Raw = std::underlying_type_t<Key>;
        KeyCodec<Raw>::encode(static_cast<Raw>(key), out);
    } else if constexpr (codec::Duration<Key>) {
        KeyCodec<typename Key::rep>::encode(key.count(), out);
    } else if constexpr (codec::SystemTime<Key>) {
        KeyCodec<typename Key::duration>::encode(key.time_since_epoch(), out);
    } else if constexpr (codec::Optional<Key>) {
        if (key.has_value()) {
            out.push_back('=');
            KeyCodec<typename Key::value_type>::encode(*key, out);
        }
    } else {
        static_assert(
            codec::Record<Key> || codec::Vector<Key> || codec::Array<Key>,
            "serial_router: this key type needs BOOST_DESCRIBE_STRUCT or an sr::KeyCodec");
        codec::append_compound_key(key, out);
    }
}

} // namespace serial_router
