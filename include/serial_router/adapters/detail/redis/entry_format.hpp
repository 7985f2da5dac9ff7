#pragma once

#include <serial_router/codec.hpp>
#include <serial_router/detail/codec/bytes.hpp>
#include <serial_router/entry.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

/// What a Redis key holds; docs/redis.md has the table. An entry is a head, which the scripts
/// write, and a body, which the client writes:
///
///     F5 'E' 01 epoch[12]  |  codec_version[8] size[4] value[size]
namespace serial_router::detail::redis {

inline constexpr std::size_t epoch_size = 12;

/// The start of the server's replication id, in hexadecimal as the server prints it.
using Epoch = std::array<char, epoch_size>;

inline constexpr std::string_view entry_tag = "\365E\1";
inline constexpr std::string_view lease_tag = "\365L";
inline constexpr std::string_view marks_tag = "\365M";
inline constexpr std::size_t entry_head_size = entry_tag.size() + epoch_size;
inline constexpr std::size_t body_header_size = sizeof(std::uint64_t) + sizeof(std::uint32_t);
inline constexpr std::uint32_t no_row_size = std::numeric_limits<std::uint32_t>::max();

enum class Holding : std::uint8_t {
    entry,      ///< An entry of this epoch, whose body follows its head.
    no_entry,   ///< A lease, marks, or an entry of another epoch.
    unreadable, ///< Another format, or somebody else's data.
};

[[nodiscard]] inline Holding classify(std::string_view held, const Epoch& epoch) {
    if (held.size() >= entry_head_size && held.starts_with(entry_tag)) {
        const bool current =
            held.substr(entry_tag.size(), epoch_size) == std::string_view(epoch.data(), epoch_size);
        return current ? Holding::entry : Holding::no_entry;
    }
    return held.starts_with(lease_tag) || held.starts_with(marks_tag) ? Holding::no_entry
                                                                      : Holding::unreadable;
}

/// Appends the body, and says whether the value is within `max_value_size`.
template <Encodable Value>
[[nodiscard]] bool append_body(const Entry<Value>& entry, std::size_t max_value_size,
                               std::string& out) {
    codec::append_integer<std::uint64_t>(Codec<Value>::version, out);
    const std::size_t size_offset = out.size();
    codec::append_integer(no_row_size, out);
    if (!entry.value.has_value()) {
        return true;
    }
    const std::size_t value_offset = out.size();
    Codec<Value>::encode(*entry.value, out);
    const std::size_t size = out.size() - value_offset;
    codec::store_integer(static_cast<std::uint32_t>(size), &out[size_offset]);
    return size <= max_value_size;
}

/// The size is checked here, so that not even a careless codec sees a truncated value.
template <Encodable Value>
[[nodiscard]] std::optional<Entry<Value>> decode_body(std::string_view body) {
    codec::ByteReader in(body);
    if (in.integer<std::uint64_t>() != static_cast<std::uint64_t>(Codec<Value>::version)) {
        return std::nullopt;
    }
    const auto size = in.integer<std::uint32_t>();
    if (size == no_row_size && in.remaining() == 0) {
        return Entry<Value>{};
    }
    if (size != in.remaining()) {
        return std::nullopt;
    }
    std::optional<Entry<Value>> entry(
        std::in_place, Entry<Value>{Codec<Value>::decode(body.substr(body_header_size))});
    if (!entry->value.has_value()) {
        entry.reset();
    }
    return entry;
}

} // namespace serial_router::detail::redis
