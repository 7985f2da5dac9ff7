#pragma once

#include <serial_router/detail/short_wait.hpp>
#include <serial_router/detail/submit.hpp>
#include <serial_router/error.hpp>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace serial_router::detail {

template <Operation Op>
class BlockingCall final : public Op {
public:
    using Op::Op;

    void deliver() noexcept override {
        {
            const std::lock_guard lock(mutex_);
            delivered_.store(true, std::memory_order_release);
        }
        changed_.notify_one();
        this->release();
    }

    void wait(ShortWait& short_wait) {
        const auto delivered = [this] { return delivered_.load(std::memory_order_acquire); };
        if (!short_wait.spin_until(delivered)) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, delivered);
        }
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> delivered_{false};
};

inline void require_may_block(const Scheduler& scheduler) {
    if (scheduler.needs_this_thread()) {
        throw Error(errc::would_deadlock,
                    "a blocking call was made from an adapter, a handler or the router's "
                    "executor; use its async_ twin there");
    }
}

template <Operation Op, class... Args>
typename Op::Result call_blocking(Scheduler& scheduler, const Deadline& deadline, Args&&... args) {
    const std::unique_ptr<BlockingCall<Op>, ReleaseCall> call(
        new BlockingCall<Op>(std::forward<Args>(args)...));
    if (!already_answered<Op>(*call)) {
        require_may_block(scheduler);
        // A handler may destroy the router while this thread waits.
        const auto alive = scheduler.shared_from_this();
        call->retain();
        submit<Op>(scheduler, *call, deadline);
        scheduler.run_rounds();
        call->wait(scheduler.callers_wait());
    }
    if (call->error) {
        std::rethrow_exception(call->error);
    }
    return call->take_result();
}

} // namespace serial_router::detail
