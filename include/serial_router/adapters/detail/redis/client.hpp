#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/adapters/detail/redis/attachment.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/dispatcher.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/adapters/detail/redis/shared_dispatcher.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>
#include <serial_router/shared_cache.hpp>

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// Takes one cache's operations to its dispatcher, between `attach` and `detach`. Thread-safe.
class Client {
public:
    explicit Client(Settings settings)
        : settings_(std::move(settings)), tracker_(make_tracker(settings_.near_cache())) {}

    explicit Client(std::shared_ptr<const SharedDispatcher> shared)
        : settings_(shared->settings), tracker_(shared->tracker), shared_(std::move(shared)) {}

    Client(const Client&) = delete;
    Client(Client&&) = delete;
    Client& operator=(const Client&) = delete;
    Client& operator=(Client&&) = delete;
    ~Client() { detach(); }

    [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
    /// Null without a near cache.
    [[nodiscard]] const std::shared_ptr<Tracker>& tracker() const noexcept { return tracker_; }

    void attach(const AdapterContext& context) {
        const std::lock_guard lock(mutex_);
        if (dispatcher_) {
            throw std::logic_error("serial_router: a RedisCache serves one router; to share a "
                                   "connection, give each its own cache on one RedisConnection");
        }
        auto timeout = std::min(context.cache_timeout, longest_time);
        if (settings_.is_cluster()) {
            timeout -= timeout / 4; // or the router would take one node's silence for all
        }
        attachment_ = std::make_shared<Attachment>(timeout, context.report);
        dispatcher_ = shared_ ? shared_->dispatcher
                              : std::make_shared<Dispatcher>(context.executor, settings_, tracker_,
                                                             /*on_callers_executor=*/true);
        dispatcher_->attach(attachment_);
    }

    /// Lets go of everything that refers to the router's executor, which the cache may outlive.
    void detach() noexcept {
        const std::lock_guard lock(mutex_);
        if (dispatcher_) {
            attachment_->close();
            std::exchange(dispatcher_, nullptr)->detach(std::move(attachment_));
        }
    }

    /// To be awaited, which throws if the operation fails as a whole. Needs no coroutine frame.
    [[nodiscard]] auto send(const OperationPtr& operation) {
        return boost::asio::async_initiate<const boost::asio::deferred_t&,
                                           void(std::exception_ptr)>(
            [this, &operation](auto handler) {
                auto executor = boost::asio::get_associated_executor(handler);
                start(operation, {operation.get(), std::move(executor), std::move(handler)});
            },
            boost::asio::deferred);
    }

    /// For an operation with nothing to answer.
    boost::asio::awaitable<void> run(OperationPtr operation) {
        co_await send(operation);
        if (operation->failure) {
            std::vector<bool> failed;
            failed.reserve(operation->answers.size());
            for (const Answer& answer : operation->answers) {
                failed.push_back(answer.kind == Answer::Kind::failed);
            }
            throw PartialFailure(std::move(failed), operation->failure);
        }
    }

    /// Erases what matches `pattern`, step by step and node by node. SCAN finds every key that is
    /// on its node throughout, and an entry or a lease is void on a node that it has moved to. A
    /// node that fails does not keep the walk from the others.
    boost::asio::awaitable<void> erase_matching(std::string pattern) {
        std::exception_ptr failure;
        std::string node;
        std::string cursor = "0";
        do {
            const auto scan = std::make_shared<Operation>(Verb::scan);
            scan->keys.push(pattern);
            scan->arguments.push(cursor);
            scan->node = node;
            co_await send(scan);
            const auto erase = std::make_shared<Operation>(Verb::erase);
            cursor = "0";
            if (!scan->failure) {
                const Reply& found = scan->answered_calls.back()->reply;
                cursor = found[0];
                for (std::size_t i = 1; i < found.size(); ++i) {
                    erase->keys.push(found[i]);
                }
            }
            node = cursor == "0" ? scan->next_node : scan->node;
            co_await send(erase);
            if (!failure) {
                failure = scan->failure ? scan->failure : erase->failure;
            }
        } while (cursor != "0" || !node.empty());
        if (failure) {
            std::rethrow_exception(failure);
        }
    }

private:
    /// Takes its own reference, since the waiter may be resumed on another thread at any moment.
    void start(OperationPtr operation, Waiter waiter) {
        std::unique_lock lock(mutex_);
        if (!dispatcher_ || operation->keys.size() == 0) {
            const auto error = dispatcher_ ? nullptr : unavailable(Attachment::closed_cause);
            lock.unlock();
            waiter.resume(error);
            return;
        }
        const auto shared = shared_; // keeps a shared context alive for longer than `dispatcher`
        const auto dispatcher = dispatcher_;
        operation->caller = attachment_;
        operation->started = Clock::now();
        if (operation->deadline == Clock::time_point{}) {
            operation->deadline = operation->started + attachment_->timeout();
        }
        attachment_->add(std::move(waiter));
        lock.unlock();
        dispatcher->submit(std::move(operation));
    }

    Settings settings_;
    std::shared_ptr<Tracker> tracker_;
    std::shared_ptr<const SharedDispatcher> shared_;
    std::mutex mutex_;
    std::shared_ptr<Dispatcher> dispatcher_;
    std::shared_ptr<Attachment> attachment_;
};

} // namespace serial_router::detail::redis
