#pragma once

#include <serial_router/detail/scheduler.hpp>
#include <serial_router/detail/time.hpp>

#include <algorithm>
#include <concepts>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <random>
#include <stop_token>
#include <thread>
#include <utility>

// What the threads of a `Relay` and an `Audit` share.

namespace serial_router::detail {

/// Sleeps, and returns false if asked to stop.
inline bool pause(const std::stop_token& stop, Millis duration) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, after(Clock::now(), duration),
                                             [] { return false; });
    return !stop.stop_requested();
}

/// A thread that makes blocking calls to a router, until it is asked to stop.
class BackgroundThread {
public:
    /// `body` must own all that it uses.
    template <std::invocable<std::stop_token> Body>
    BackgroundThread(std::shared_ptr<const Scheduler> router, Body body)
        : router_(std::move(router)), thread_(std::move(body)) {}

    BackgroundThread(const BackgroundThread&) = delete;
    BackgroundThread& operator=(const BackgroundThread&) = delete;

    /// Joins, unless the thread's call may be waiting for this very thread.
    ~BackgroundThread() {
        thread_.request_stop();
        if (router_->needs_this_thread()) {
            thread_.detach();
        }
    }

private:
    std::shared_ptr<const Scheduler> router_;
    std::jthread thread_;
};

/// Pauses that double from 10 ms to a second, less a random part.
class Backoff {
public:
    void wait(const std::stop_token& stop) {
        pause(stop, Millis{std::uniform_int_distribution<Millis::rep>(next_.count() / 2,
                                                                      next_.count())(random_)});
        next_ = std::min(2 * next_, Millis{1'000});
    }

    void reset() noexcept { next_ = shortest; }

private:
    static constexpr Millis shortest{10};

    Millis next_ = shortest;
    std::minstd_rand random_{std::random_device{}()};
};

} // namespace serial_router::detail
