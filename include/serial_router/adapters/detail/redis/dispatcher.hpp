#pragma once

#include <serial_router/adapters/detail/redis/attachment.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/inline_strand.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/routes.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// Keeps connections open for as long as a router is attached, and runs operations on them. It is
/// thread-safe; everything below it runs on its strand.
///
///     RedisCache ─► Client ─► Dispatcher ─► Routes ─► a Link for each primary ─► Session
///                                             └─► Sentinels or Cluster, to find them
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
public:
    /// `on_callers_executor` says that the one router runs on `executor` too, which saves hops.
    Dispatcher(const boost::asio::any_io_executor& executor, Settings settings,
               std::shared_ptr<Tracker> tracker, bool on_callers_executor)
        : context_{std::make_shared<TurnQueue>(executor), std::move(settings), std::move(tracker)},
          on_callers_executor_(on_callers_executor) {}

    void attach(std::shared_ptr<Attachment> caller) {
        context_.turns->run(
            [self = shared_from_this(), caller = std::move(caller)] { self->add(caller); },
            Start::later);
    }

    /// The caller's waiters must have been resumed.
    void detach(std::shared_ptr<Attachment> caller) {
        context_.turns->run(
            [self = shared_from_this(), caller = std::move(caller)] { self->remove(caller); },
            Start::later);
    }

    void submit(OperationPtr operation) {
        context_.turns->run([self = shared_from_this(),
                             operation = std::move(operation)] { self->start(operation); },
                            on_callers_executor_ ? Start::nested : Start::later);
    }

private:
    void add(const std::shared_ptr<Attachment>& caller) {
        context_.callers.push_back(caller);
        if (routes_) {
            routes_->brief(caller);
        } else {
            routes_.emplace(context_,
                            [this](const OperationPtr& operation, std::exception_ptr error) {
                                finish(operation, std::move(error));
                            });
        }
    }

    void remove(const std::shared_ptr<Attachment>& caller) {
        std::erase(context_.callers, caller);
        if (context_.callers.empty()) {
            routes_.reset();
        }
    }

    void start(const OperationPtr& operation) {
        if (routes_) {
            operation->tick = context_.tracker ? context_.tracker->now() : 0;
            routes_->start(operation);
        }
    }

    void finish(const OperationPtr& operation, std::exception_ptr error) {
        // Redis tells a client of its own changes only after their reply.
        if (context_.tracker && drops_entry(operation->verb)) {
            for (std::size_t row = 0; row < operation->keys.size(); ++row) {
                context_.tracker->invalidate(operation->keys[row]);
            }
        }
        if (on_callers_executor_ && context_.turns->has_room_for_tail()) {
            context_.turns->set_tail([operation, error = std::move(error)] {
                operation->caller->complete(*operation, error, /*may_run_inline=*/true);
            });
        } else {
            operation->caller->complete(*operation, std::move(error));
        }
    }

    Context context_;
    bool on_callers_executor_;
    std::optional<Routes> routes_;
};

} // namespace serial_router::detail::redis
