#pragma once

#include <serial_router/detail/time.hpp>

#include <chrono>
#include <functional>
#include <utility>

namespace serial_router::testing::detail {

/// The clock by which a fake cache expires what it holds. Its owner locks it.
class FakeClock {
public:
    using TimePoint = std::chrono::steady_clock::time_point;
    using Source = std::function<TimePoint()>;

    explicit FakeClock(Source source) : source_(std::move(source)) {}

    [[nodiscard]] TimePoint now() const { return source_() + offset_; }
    void advance(std::chrono::milliseconds duration) { offset_ += duration; }

    /// When something that lives for `ttl` from now is gone. Saturates.
    [[nodiscard]] TimePoint expiry(std::chrono::milliseconds ttl) const {
        return serial_router::detail::after(now(), ttl);
    }

private:
    Source source_;
    std::chrono::milliseconds offset_{0};
};

} // namespace serial_router::testing::detail
