#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

namespace shop::http {

/// What the server knows and the router does not. Thread-safe.
struct Metrics {
    /// In Prometheus's text format, with the process's resident memory.
    [[nodiscard]] std::string text() const;

    std::array<std::atomic<std::uint64_t>, 600> responses_by_status{};
    std::atomic<std::size_t> connections = 0;
};

} // namespace shop::http
