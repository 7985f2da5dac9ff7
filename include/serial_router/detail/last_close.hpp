#pragma once

#include <serial_router/detail/key_calls.hpp>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

namespace serial_router::detail {

/// The `close` of a router's destructor, which may have to stop waiting for it.
template <class Key>
class LastClose final : public CloseCall<Key> {
public:
    void deliver() noexcept override {
        std::unique_lock lock(mutex_);
        closed_ = true;
        const std::function<void()> then = std::exchange(then_, nullptr);
        lock.unlock();
        changed_.notify_one();
        if (then) {
            then();
        }
        this->release();
    }

    [[nodiscard]] bool wait_for(std::chrono::milliseconds limit) {
        std::unique_lock lock(mutex_);
        return changed_.wait_for(lock, limit, [this] { return closed_; });
    }

    /// Calls `then` once the router has closed, which may be now.
    void when_closed(std::function<void()> then) {
        std::unique_lock lock(mutex_);
        if (closed_) {
            lock.unlock();
            then();
        } else {
            then_ = std::move(then);
        }
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::function<void()> then_;
    bool closed_ = false;
};

} // namespace serial_router::detail
