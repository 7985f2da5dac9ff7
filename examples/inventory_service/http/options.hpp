#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace shop::http {

inline constexpr std::uint32_t max_header_bytes = 8 * 1024;
inline constexpr std::uint32_t max_body_bytes = 64 * 1024;

struct Options {
    std::string address = "127.0.0.1";
    std::uint16_t port = 8080;
    std::size_t max_connections = 10'000;
    /// From a request's first byte to its last, and the same for a response.
    std::chrono::milliseconds client_timeout{10'000};
    std::chrono::milliseconds idle_timeout{60'000};
};

} // namespace shop::http
