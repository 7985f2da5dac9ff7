#pragma once

#include <boost/endian/conversion.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace serial_router::detail::codec {

template <std::integral T>
void store_integer(T number, char* target) {
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::little>(
        reinterpret_cast<unsigned char*>(target), number);
}

template <std::integral T>
[[nodiscard]] T load_integer(const char* source) {
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::little>(
        reinterpret_cast<const unsigned char*>(source));
}

template <std::integral T>
void append_integer(T number, std::string& out) {
    std::array<char, sizeof(T)> bytes{};
    store_integer(number, bytes.data());
    out.append(bytes.data(), bytes.size());
}

// A size is unsigned LEB128: seven bits a byte, the lowest first, the top bit set on all but the
// last byte.
inline constexpr unsigned size_digit_bits = 7;
inline constexpr std::uint8_t size_continues = 1U << size_digit_bits;

inline void append_size(std::size_t size, std::string& out) {
    for (; size >= size_continues; size >>= size_digit_bits) {
        out.push_back(static_cast<char>(size | size_continues));
    }
    out.push_back(static_cast<char>(size));
}

inline void append_sized(std::string_view bytes, std::string& out) {
    append_size(bytes.size(), out);
    out.append(bytes);
}

/// Takes items from the front of untrusted bytes. Each gives `nullopt` if its item is not there.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes) noexcept : rest_(bytes) {}

    [[nodiscard]] std::size_t remaining() const noexcept { return rest_.size(); }

    template <std::integral T>
    [[nodiscard]] std::optional<T> integer() {
        if (rest_.size() < sizeof(T)) {
            return std::nullopt;
        }
        return load_integer<T>(&take(sizeof(T)).front());
    }

    [[nodiscard]] std::optional<bool> flag() {
        const auto byte = integer<std::uint8_t>();
        return byte && *byte <= 1 ? std::optional(*byte == 1) : std::nullopt;
    }

    /// A count of items of at least a byte each, so never more than `remaining()`. Only the
    /// shortest spelling is accepted.
    [[nodiscard]] std::optional<std::size_t> size() {
        constexpr unsigned max_bits = 5 * size_digit_bits;
        std::uint64_t size = 0;
        for (unsigned shift = 0; shift < max_bits; shift += size_digit_bits) {
            const auto byte = integer<std::uint8_t>();
            if (!byte || (*byte == 0 && shift > 0)) {
                break;
            }
            size |= (std::uint64_t{*byte} % size_continues) << shift;
            if (*byte < size_continues) {
                return size <= remaining() ? std::optional<std::size_t>(size) : std::nullopt;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<std::string_view> sized() {
        const auto length = size();
        return length ? std::optional(take(*length)) : std::nullopt;
    }

private:
    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return taken;
    }

    std::string_view rest_;
};

} // namespace serial_router::detail::codec
