#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace serial_router::detail::redis {

struct Address {
    std::string host;
    std::uint16_t port = 0;

    friend bool operator==(const Address&, const Address&) = default;

    [[nodiscard]] std::string label() const {
        return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' +
               std::to_string(port);
    }
};

/// The number that is the whole of `text`.
template <std::unsigned_integral Number>
[[nodiscard]] std::optional<Number> whole_number(std::string_view text) {
    Number number = 0;
    const char* end = std::to_address(text.end());
    const auto parsed = std::from_chars(std::to_address(text.begin()), end, number);
    return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

/// An address as the server at `teller` gives it, where no host means its own and `?` none.
[[nodiscard]] inline std::optional<Address>
told_address(std::string_view host, std::string_view port, const Address& teller) {
    const auto number = whole_number<std::uint16_t>(port);
    if (number.value_or(0) == 0 || host == "?" || host.find('\0') != std::string_view::npos) {
        return std::nullopt;
    }
    return Address{host.empty() ? teller.host : std::string(host), *number};
}

} // namespace serial_router::detail::redis
