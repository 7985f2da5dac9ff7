#pragma once

#include <chrono>

namespace serial_router::detail {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Millis = std::chrono::milliseconds;

inline constexpr TimePoint never = TimePoint::max();

/// Longer delays count as never, which keeps clock arithmetic from overflowing.
inline constexpr std::chrono::years longest_delay{100};

[[nodiscard]] constexpr TimePoint after(TimePoint start, Millis delay) noexcept {
    return delay >= longest_delay ? never : start + delay;
}

} // namespace serial_router::detail
