#pragma once

#include <boost/asio/execution_context.hpp>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace serial_router::detail {

class ShutdownListener {
public:
    ShutdownListener() = default;
    ShutdownListener(const ShutdownListener&) = delete;
    ShutdownListener& operator=(const ShutdownListener&) = delete;
    virtual ~ShutdownListener() = default;

    /// The context will never run again. What is posted to it before this returns is destroyed.
    virtual void on_shutdown(const boost::asio::execution_context& context) = 0;
};

/// Tells routers that a context of the caller's is being destroyed. Handlers parked in a router are
/// invisible to that context, and would otherwise leak, or be posted to it after its end.
class ShutdownWatch final : public boost::asio::execution_context::service {
public:
    static inline boost::asio::execution_context::id id;

    explicit ShutdownWatch(boost::asio::execution_context& owner) : service(owner) {}

    static void listen(boost::asio::execution_context& context,
                       std::weak_ptr<ShutdownListener> listener) {
        auto& watch = boost::asio::use_service<ShutdownWatch>(context);
        const std::lock_guard lock(watch.mutex_);
        std::erase_if(watch.listeners_, [&](const auto& old) {
            return old.expired() || !(old.owner_before(listener) || listener.owner_before(old));
        });
        watch.listeners_.push_back(std::move(listener));
    }

private:
    void shutdown() override {
        std::unique_lock lock(mutex_);
        const auto listeners = std::exchange(listeners_, {});
        lock.unlock();
        for (const auto& weak : listeners) {
            if (const auto listener = weak.lock()) {
                listener->on_shutdown(context());
            }
        }
    }

    std::mutex mutex_;
    std::vector<std::weak_ptr<ShutdownListener>> listeners_;
};

} // namespace serial_router::detail
