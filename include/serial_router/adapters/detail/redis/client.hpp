#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/adapters/detail/redis/attachment.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/commands.hpp>
#include <serial_router/adapters/detail/redis/link.hpp>
#include <serial_router/adapters/detail/redis/scripts.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/adapters/detail/redis/shared_link.hpp>

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

namespace serial_router::detail::redis {

/// Takes one cache's calls to its link, between `attach` and `detach`. Thread-safe.
class Client {
public:
    explicit Client(Settings settings) : settings_(std::move(settings)) {}

    explicit Client(std::shared_ptr<const SharedLink> shared)
        : settings_(shared->settings), shared_(std::move(shared)) {}

    Client(const Client&) = delete;
    Client(Client&&) = delete;
    Client& operator=(const Client&) = delete;
    Client& operator=(Client&&) = delete;
    ~Client() { detach(); }

    [[nodiscard]] std::size_t max_value_size() const noexcept { return settings_.max_value_size(); }

    void attach(const AdapterContext& context) {
        const std::lock_guard lock(mutex_);
        if (link_) {
            throw std::logic_error("serial_router: a RedisCache serves one router; to share a "
                                   "connection, give each its own cache on one RedisConnection");
        }
        attachment_ = std::make_shared<Attachment>(context);
        link_ = shared_ ? shared_->link : std::make_shared<Link>(context.executor, settings_);
        link_->attach(attachment_);
    }

    /// Lets go of everything that refers to the router's executor, which the cache may outlive.
    void detach() noexcept {
        const std::lock_guard lock(mutex_);
        if (link_) {
            attachment_->close();
            std::exchange(link_, nullptr)->detach(std::move(attachment_));
        }
    }

    /// To be awaited, which throws unless the call has its whole reply. Needs no coroutine frame.
    [[nodiscard]] auto send(const CallPtr& call) {
        return boost::asio::async_initiate<const boost::asio::deferred_t&,
                                           void(std::exception_ptr)>(
            [this, &call](auto handler) {
                auto executor = boost::asio::get_associated_executor(handler);
                start(call, {call.get(), std::move(executor), std::move(handler)});
            },
            boost::asio::deferred);
    }

    /// For a call with nothing to answer.
    boost::asio::awaitable<void> run(CallPtr call) { co_await send(call); }

    /// Erases what matches `pattern`, step by step. SCAN finds every key that exists throughout.
    boost::asio::awaitable<void> erase_matching(std::string pattern) {
        std::string cursor = "0";
        do {
            const auto scan = scan_call(cursor, pattern);
            co_await send(scan);
            cursor = scan->reply[0];
            Batch batch;
            for (std::size_t i = 1; i < scan->reply.size(); ++i) {
                batch.keys.push(scan->reply[i]);
            }
            const auto erase = script_call(scripts::erase(), batch);
            co_await send(erase);
        } while (cursor != "0");
    }

private:
    /// Takes its own reference, since the waiter may be resumed on another thread at any moment.
    void start(CallPtr call, Waiter waiter) {
        std::unique_lock lock(mutex_);
        if (!link_) {
            lock.unlock();
            waiter.resume(unavailable(Attachment::closed_cause));
            return;
        }
        const auto shared =
            shared_; // keeps the context of a shared link alive for longer than `link`
        const auto link = link_;
        call->caller = attachment_;
        call->started = Clock::now();
        if (call->deadline == Clock::time_point{}) {
            call->deadline = call->started + attachment_->timeout();
        }
        attachment_->add(std::move(waiter));
        lock.unlock();
        if (call->request.get_commands() == 0) {
            call->caller->complete(*call, nullptr);
        } else {
            link->submit(std::move(call), /*on_executor=*/!shared);
        }
    }

    Settings settings_;
    std::shared_ptr<const SharedLink> shared_;
    std::mutex mutex_;
    std::shared_ptr<Link> link_;
    std::shared_ptr<Attachment> attachment_;
};

} // namespace serial_router::detail::redis
