#pragma once

#include <serial_router/detail/codec/bytes.hpp>
#include <serial_router/detail/codec/compound_layouts.hpp>
#include <serial_router/detail/codec/layout.hpp>
#include <serial_router/detail/codec/scalar_layouts.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace serial_router {

/// Turns a value into bytes and back, for a cache outside the process.
///
/// Works unaided for bool, integers, float, double, enums, `std::string`, durations and system
/// times, and for optionals, vectors, arrays, pairs, tuples and Boost.Describe structs of these.
/// The bytes do not depend on the platform. Decoding takes time and memory linear in their number.
///
/// Specialize it for any other type, with the three members below. They are called on any thread.
/// The specialization is also used where the type is part of another.
template <class Value>
struct Codec : detail::codec::BuiltInCodec<Value> {
    /// Bytes are decoded only by the version that encoded them; to any other they are a miss. Here
    /// it is a hash of the types, names and order of all fields. Change your own with its format.
    static constexpr std::uint64_t version = [] {
        detail::codec::Fingerprint print;
        detail::codec::describe_type<Value>(print);
        return print.value();
    }();

    /// Appends to `out`, and leaves alone what is there.
    static void encode(const Value& value, std::string& out) {
        detail::codec::Layout<Value>::write(value, out);
    }

    /// Gives `nullopt`, or throws, unless `bytes` are exactly one value. They may be any bytes.
    [[nodiscard]] static std::optional<Value> decode(std::string_view bytes) {
        detail::codec::ByteReader in(bytes);
        std::optional<Value> value(std::in_place);
        if (!detail::codec::Layout<Value>::read(in, *value) || in.remaining() > 0) {
            value.reset();
        }
        return value;
    }
};

/// `Codec<Value>` has the right members.
template <class Value>
concept Encodable = requires(const Value& value, std::string& out, std::string_view bytes) {
    { Codec<Value>::version } -> std::convertible_to<std::uint64_t>;
    Codec<Value>::encode(value, out);
    { Codec<Value>::decode(bytes) } -> std::same_as<std::optional<Value>>;
};

} // namespace serial_router
