#pragma once

#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/error.hpp>
#include <serial_router/event.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

namespace serial_router::detail::redis {

[[nodiscard]] inline std::exception_ptr unavailable(const std::string& cause) {
    return std::make_exception_ptr(Error(errc::cache_unavailable, cause));
}

/// A coroutine that waits for an operation.
struct Waiter {
    const Operation* operation;
    boost::asio::any_io_executor executor;
    boost::asio::any_completion_handler<void(std::exception_ptr)> handler;

    void resume(std::exception_ptr error, bool may_run_inline = false) {
        auto step = [resumed = std::move(handler), error = std::move(error)]() mutable {
            resumed(std::move(error));
        };
        if (may_run_inline) {
            boost::asio::dispatch(executor, std::move(step));
        } else {
            boost::asio::post(executor, std::move(step));
        }
    }
};

/// One router's use of a dispatcher. Thread-safe. The waiters live here, so that once `close` has
/// returned, a shared dispatcher never touches the router's executor again.
class Attachment {
public:
    static constexpr const char* closed_cause = "the RedisCache is not attached to a router";

    Attachment(std::chrono::milliseconds timeout, std::function<void(const Event&)> report)
        : timeout_(timeout), report_(std::move(report)) {}

    [[nodiscard]] std::chrono::milliseconds timeout() const noexcept { return timeout_; }

    void report(const Event& event) const {
        if (report_) {
            report_(event);
        }
    }

    /// Must not be called after `close`.
    void add(Waiter waiter) {
        const std::lock_guard lock(mutex_);
        waiters_.push_back(std::move(waiter));
    }

    /// Resumes the operation's waiter, if it still has one. Only a thread of the router's executor
    /// may let it run inline.
    void complete(const Operation& operation, std::exception_ptr error,
                  bool may_run_inline = false) {
        std::unique_lock lock(mutex_);
        const auto found = std::ranges::find(waiters_, &operation, &Waiter::operation);
        if (found == waiters_.end()) {
            return;
        }
        Waiter waiter = std::move(*found);
        waiters_.erase(found);
        if (may_run_inline) {
            lock.unlock();
        }
        waiter.resume(std::move(error), may_run_inline);
    }

    void close() {
        const std::lock_guard lock(mutex_);
        for (Waiter& waiter : waiters_) {
            waiter.resume(unavailable(closed_cause));
        }
        waiters_.clear();
    }

private:
    std::chrono::milliseconds timeout_;
    std::function<void(const Event&)> report_;
    std::mutex mutex_;
    std::deque<Waiter> waiters_;
};

} // namespace serial_router::detail::redis
