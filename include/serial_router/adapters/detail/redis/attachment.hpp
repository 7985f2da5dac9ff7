#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/commands.hpp>
#include <serial_router/error.hpp>
#include <serial_router/event.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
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

/// A coroutine that waits for a call.
struct Waiter {
    const Call* call;
    boost::asio::any_io_executor executor;
    boost::asio::any_completion_handler<void(std::exception_ptr)> handler;

    void resume(std::exception_ptr error) {
        boost::asio::post(executor,
                          [resumed = std::move(handler), error = std::move(error)]() mutable {
                              resumed(std::move(error));
                          });
    }
};

/// One router's use of a link. Thread-safe. The waiters live here and not in the link, so that
/// once `close` has returned, a shared link never touches the router's executor again.
class Attachment {
public:
    static constexpr const char* closed_cause = "the RedisCache is not attached to a router";

    explicit Attachment(const AdapterContext& context)
        : timeout_(std::min(context.cache_timeout, longest_time)), report_(context.report) {}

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

    /// Resumes the call's waiter, if it still has one.
    void complete(const Call& call, std::exception_ptr error) {
        const std::lock_guard lock(mutex_);
        const auto waiter = std::find_if(waiters_.begin(), waiters_.end(),
                                         [&](const Waiter& each) { return each.call == &call; });
        if (waiter != waiters_.end()) {
            waiter->resume(std::move(error));
            waiters_.erase(waiter);
        }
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
