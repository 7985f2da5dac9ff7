#pragma once

#include <serial_router/detail/codec/bytes.hpp>

#include <climits>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace serial_router {

template <class Value>
struct Codec;

} // namespace serial_router

namespace serial_router::detail::codec {

/// A 64-bit FNV-1a hash of a type's description. The same on every compiler and platform.
class Fingerprint {
public:
    [[nodiscard]] constexpr std::uint64_t value() const noexcept { return hash_; }

    template <class... Part>
    constexpr void add(const Part&... part) {
        (add_one(part), ...);
    }

private:
    template <std::integral T>
    constexpr void add_one(T number) {
        for (unsigned byte = 0; byte < sizeof(std::uint64_t); ++byte) {
            add_byte(
                static_cast<std::uint8_t>(static_cast<std::uint64_t>(number) >> (byte * CHAR_BIT)));
        }
    }

    constexpr void add_one(std::string_view word) {
        add_one(word.size());
        for (const char letter : word) {
            add_byte(static_cast<std::uint8_t>(letter));
        }
    }

    constexpr void add_byte(std::uint8_t byte) { hash_ = (hash_ ^ byte) * prime; }

    static constexpr std::uint64_t prime = 0x100'0000'01b3;
    static constexpr std::uint64_t offset_basis = 0xcbf2'9ce4'8422'2325;
    std::uint64_t hash_ = offset_basis;
};

/// How one kind of type is laid out in bytes:
///
///     template <class... Enclosing> static constexpr void describe(Fingerprint&);
///     static void write(const T&, std::string& out);  // at least one byte, which bounds counts
///     static bool read(ByteReader&, T& fresh);
template <class T>
struct Layout {
    static_assert(!std::same_as<T, T>,
                  "serial_router: this type needs BOOST_DESCRIBE_STRUCT or an sr::Codec");
};

/// A field whose type has the user's own `Codec`.
template <class T>
struct UserLayout {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("codec", Codec<T>::version);
    }
    static void write(const T& value, std::string& out) {
        std::string bytes;
        Codec<T>::encode(value, bytes);
        append_sized(bytes, out);
    }
    static bool read(ByteReader& in, T& value) {
        const auto bytes = in.sized();
        auto decoded = bytes ? Codec<T>::decode(*bytes) : std::nullopt;
        if (decoded) {
            value = std::move(*decoded);
        }
        return decoded.has_value();
    }
};

/// Tells the primary `Codec` from a specialization.
template <class T>
struct BuiltInCodec {};

template <class T>
concept BuiltIn = std::derived_from<Codec<T>, BuiltInCodec<T>>;

template <class T>
using LayoutOf = std::conditional_t<BuiltIn<T>, Layout<T>, UserLayout<T>>;

template <class T, class... Enclosing>
constexpr void describe_type(Fingerprint& print) {
    constexpr bool recursive = (std::same_as<T, Enclosing> || ...);
    static_assert(
        !recursive,
        "serial_router: a type that contains itself needs an sr::Codec, to bound its depth");
    if constexpr (!recursive) {
        LayoutOf<T>::template describe<T, Enclosing...>(print);
    }
}

} // namespace serial_router::detail::codec
