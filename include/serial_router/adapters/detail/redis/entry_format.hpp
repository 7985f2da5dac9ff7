#pragma once

#include <serial_router/codec.hpp>
#include <serial_router/entry.hpp>

#include <boost/endian/buffers.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

/// What a Redis key holds; docs/redis.md has the table. An entry is a head, which is added as
/// it is sent, and a body:
///
///     F5 'E' 01 epoch[12]  |  codec_version[8] size[4] value[size]
namespace serial_router::detail::redis {

inline constexpr std::size_t epoch_size = 12;

/// Names one unbroken term of one server as the primary of its keys. See `ServerInfo`.
using Epoch = std::array<char, epoch_size>;

inline constexpr std::string_view entry_tag = "\365E\1";
inline constexpr std::string_view lease_tag = "\365L\1";
inline constexpr std::string_view marks_tag = "\365M";
inline constexpr std::size_t entry_head_size = entry_tag.size() + epoch_size;
inline constexpr std::size_t lease_size = lease_tag.size() + epoch_size + 16;
inline constexpr std::uint32_t no_row_size = std::numeric_limits<std::uint32_t>::max();

enum class Holding : std::uint8_t {
    entry, ///< An entry of this epoch, whose body follows its head.
    lease, ///< A lease of this epoch.
    marks,
    outdated,   ///< An entry or a lease of another epoch.
    unreadable, ///< Another format, or somebody else's data.
};

[[nodiscard]] inline Holding classify(std::string_view held, const Epoch& epoch) {
    const auto if_current = [&](Holding holding) {
        return held.substr(entry_tag.size(), epoch_size) ==
                       std::string_view(epoch.data(), epoch_size)
                   ? holding
                   : Holding::outdated;
    };
    if (held.size() >= entry_head_size && held.starts_with(entry_tag)) {
        return if_current(Holding::entry);
    }
    if (held.size() == lease_size && held.starts_with(lease_tag)) {
        return if_current(Holding::lease);
    }
    return held.starts_with(marks_tag) ? Holding::marks : Holding::unreadable;
}

struct BodyHeader {
    boost::endian::little_uint64_buf_t codec_version;
    boost::endian::little_uint32_buf_t size;
};

/// Appends the body, and says whether the value is within `max_value_size`.
template <Encodable Value>
[[nodiscard]] bool append_body(const Entry<Value>& entry, std::size_t max_value_size,
                               std::string& out) {
    const std::size_t start = out.size();
    out.append(sizeof(BodyHeader), '\0');
    if (entry.value.has_value()) {
        Codec<Value>::encode(*entry.value, out);
    }
    const std::size_t size = out.size() - start - sizeof(BodyHeader);
    BodyHeader header{};
    header.codec_version = static_cast<std::uint64_t>(Codec<Value>::version);
    header.size = entry.value.has_value() ? static_cast<std::uint32_t>(size) : no_row_size;
    std::memcpy(&out[start], &header, sizeof(header));
    return size <= max_value_size;
}

/// The size is checked here, so that not even a careless codec sees a truncated value.
template <Encodable Value>
[[nodiscard]] std::optional<Entry<Value>> decode_body(std::string_view body) {
    BodyHeader header{};
    if (body.size() < sizeof(header)) {
        return std::nullopt;
    }
    std::memcpy(&header, body.data(), sizeof(header));
    body.remove_prefix(sizeof(header));
    if (header.codec_version.value() != static_cast<std::uint64_t>(Codec<Value>::version)) {
        return std::nullopt;
    }
    if (header.size.value() == no_row_size && body.empty()) {
        return Entry<Value>{};
    }
    if (header.size.value() != body.size()) {
        return std::nullopt;
    }
    std::optional<Entry<Value>> entry(std::in_place, Entry<Value>{Codec<Value>::decode(body)});
    if (!entry->value.has_value()) {
        entry.reset();
    }
    return entry;
}

} // namespace serial_router::detail::redis
