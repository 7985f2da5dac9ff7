#pragma once

#include <serial_router/detail/needed_thread.hpp>
#include <serial_router/event.hpp>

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

    void report(const Event& event) noexcept {
        if (event.kind == EventKind::unreadable_entry) {
            unreadable_entries_.fetch_add(1, std::memory_order_relaxed);
        }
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

    [[nodiscard]] std::uint64_t unreadable_entries() const noexcept {
        return unreadable_entries_.load(std::memory_order_relaxed);
    }

private:
    const Scheduler* router_;
    std::recursive_mutex mutex_;
    std::function<void(const Event&)> on_event_;
    std::atomic<std::uint64_t> unreadable_entries_{0};
};

} // namespace serial_router::detail
