#pragma once

#include <serial_router/detail/time.hpp>

namespace serial_router::detail {

/// Keeps an outage of the cache from costing every read a timeout. While it is open, reads go to
/// the store, and now and then start a probe that nobody waits for. Marks and deletes are always
/// tried, and any success closes it.
class Breaker {
public:
    [[nodiscard]] bool open() const noexcept { return failures_ >= failures_to_open; }

    void succeeded() noexcept { failures_ = 0; }

    void failed(TimePoint now) noexcept {
        failures_ += open() ? 0 : 1;
        probe_at_ = now + probe_interval;
    }

    /// One call without a reply is proof enough.
    void timed_out(TimePoint now) noexcept {
        failures_ = failures_to_open;
        failed(now);
    }

    [[nodiscard]] bool take_probe(TimePoint now) noexcept {
        if (!open() || now < probe_at_) {
            return false;
        }
        probe_at_ = now + probe_interval;
        return true;
    }

private:
    static constexpr int failures_to_open = 5;
    static constexpr Millis probe_interval{50};

    int failures_ = 0;
    TimePoint probe_at_;
};

} // namespace serial_router::detail
