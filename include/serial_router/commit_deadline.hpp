#pragma once

#include <serial_router/error.hpp>

#include <atomic>
#include <chrono>

namespace serial_router {

/// The last moment at which a store may send `COMMIT` and still have it land under the write's
/// mark: a third of `mark_ttl` before the mark expires. It moves later each time that the router
/// renews the mark, and never passes with a plain cache. Thread-safe.
class CommitDeadline {
public:
    using TimePoint = std::chrono::steady_clock::time_point;

    CommitDeadline() = default;
    explicit CommitDeadline(TimePoint when) noexcept : when_(when) {}

    [[nodiscard]] TimePoint when() const noexcept { return when_.load(std::memory_order_relaxed); }
    void move_to(TimePoint when) noexcept { when_.store(when, std::memory_order_relaxed); }

    /// Call just before `COMMIT`, and roll back if it throws `Rejected`.
    void check() const {
        const TimePoint limit = when();
        if (limit != TimePoint::max() && std::chrono::steady_clock::now() > limit) {
            throw Rejected("serial_router: the write was rolled back, because its mark in the "
                           "cache could not be renewed in time");
        }
    }

private:
    std::atomic<TimePoint> when_{TimePoint::max()};
};

} // namespace serial_router
