#pragma once

#include <serial_router/detail/needed_thread.hpp>
#include <serial_router/event.hpp>
#include <serial_router/stats.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace serial_router::detail {

/// Passes events to `Options::on_event`, one at a time. Adapters may keep it past the router's end.
class EventSink {
public:
    EventSink(const Scheduler* router, std::function<void(const Event&)> on_event)
        : router_(router), on_event_(std::move(on_event)) {}

    /// The engine counts its own events, but cannot see these.
    void report_for_adapter(const Event& event) noexcept {
        unreadable_entries_ += event.kind == EventKind::unreadable_entry ? 1 : 0;
        oversized_values_ += event.kind == EventKind::oversized_value ? 1 : 0;
        cache_errors_ += event.kind == EventKind::cache_error ? 1 : 0;
        report(event);
    }

    void report(const Event& event) noexcept {
        const Serving serving(router_);
        const std::lock_guard lock(mutex_);
        try {
            if (on_event_) {
                on_event_(event);
            }
        } catch (...) { // NOLINT(bugprone-empty-catch): there is nobody left to tell
        }
    }

    void disconnect() {
        const std::lock_guard lock(mutex_);
        on_event_ = nullptr;
    }

    void add_counts(Stats& stats) const noexcept {
        stats.unreadable_entries += unreadable_entries_;
        stats.oversized_values += oversized_values_;
        stats.cache_errors += cache_errors_;
    }

private:
    const Scheduler* router_;
    std::recursive_mutex mutex_;
    std::function<void(const Event&)> on_event_;
    std::atomic<std::uint64_t> unreadable_entries_{0};
    std::atomic<std::uint64_t> oversized_values_{0};
    std::atomic<std::uint64_t> cache_errors_{0};
};

} // namespace serial_router::detail
