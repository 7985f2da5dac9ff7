#pragma once

#include <serial_router/adapters/detail/redis/alarm.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <utility>

namespace serial_router::detail::redis {

/// The calls that wait for one server, oldest first, and the watchdog over their deadlines. Its
/// timer is left to run when calls finish, so a busy link sets it about once per timeout.
class CallQueue {
public:
    /// A call that is late stays in the queue, since its reply may yet come.
    using OnLate = std::function<void(const CallPtr&, const std::string& fault)>;
    using OnSilence = std::function<void(const std::string& fault)>;

    CallQueue(const Context& context, OnLate on_late, OnSilence on_silence)
        : context_(&context), on_late_(std::move(on_late)), on_silence_(std::move(on_silence)),
          watchdog_(context.turns) {}

    [[nodiscard]] const std::deque<CallPtr>& all() const noexcept { return calls_; }

    void push(const CallPtr& call) {
        calls_.push_back(call);
        watch_until(call->operation->deadline);
    }

    [[nodiscard]] CallPtr pop() {
        CallPtr call = std::move(calls_.front());
        calls_.pop_front();
        return call;
    }

    [[nodiscard]] std::deque<CallPtr> take_all() { return std::exchange(calls_, {}); }

    /// For when the calls are about to be sent: the wait so far was not the server's silence.
    void restart() {
        heard_at_ = Clock::now();
        std::erase_if(calls_, [](const CallPtr& call) { return !call->operation; });
    }

private:
    void watch_until(Clock::time_point time) {
        if (time < watchdog_.due()) {
            watchdog_.at(time, [this] { check(); });
        }
    }

    void check() {
        const auto now = Clock::now();
        const auto limit = context_->patience();
        // A large call that is being answered is late, but says nothing against the server.
        if (Call* front = calls_.empty() ? nullptr : calls_.front().get();
            front != nullptr &&
            std::exchange(front->items_noticed, front->reply.size()) < front->reply.size()) {
            heard_at_ = now;
        }
        const auto silent_too_long_at = [&] {
            return calls_.empty() ? Clock::time_point::max()
                                  : std::max(calls_.front()->started, heard_at_) + limit;
        };
        if (silent_too_long_at() <= now) {
            on_silence_(no_reply(limit));
        }
        auto next = silent_too_long_at();
        for (const CallPtr& call : calls_) {
            if (call->operation && call->operation->deadline > now) {
                next = std::min(next, call->operation->deadline);
            } else if (call->operation) {
                on_late_(call, no_reply(call->operation->caller->timeout()));
            }
        }
        watch_until(next);
    }

    const Context* context_;
    OnLate on_late_;
    OnSilence on_silence_;
    std::deque<CallPtr> calls_;
    Alarm watchdog_;
    Clock::time_point heard_at_;
};

} // namespace serial_router::detail::redis
