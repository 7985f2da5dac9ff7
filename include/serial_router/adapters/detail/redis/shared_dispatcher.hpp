#pragma once

#include <serial_router/adapters/detail/redis/dispatcher.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <memory>
#include <thread>
#include <utility>

namespace serial_router::detail::redis {

/// A thread that runs an executor until this is destroyed and its work has run out.
class IoThread {
public:
    IoThread() = default;
    IoThread(const IoThread&) = delete;
    IoThread(IoThread&&) = delete;
    IoThread& operator=(const IoThread&) = delete;
    IoThread& operator=(IoThread&&) = delete;

    ~IoThread() {
        work_.reset();
        // An event listener, which runs on the thread, may drop the last owner.
        if (thread_.get_id() == std::this_thread::get_id()) {
            thread_.detach();
        } else {
            thread_.join();
        }
    }

    [[nodiscard]] boost::asio::any_io_executor executor() const { return context_->get_executor(); }

private:
    using Context = boost::asio::io_context;

    std::shared_ptr<Context> context_ = std::make_shared<Context>(1);
    boost::asio::executor_work_guard<Context::executor_type> work_{context_->get_executor()};
    std::thread thread_{[context = context_] { context->run(); }};
};

/// A dispatcher that outlives any one router, so it cannot borrow a router's executor.
struct SharedDispatcher {
    explicit SharedDispatcher(Settings checked)
        : settings(std::move(checked)), tracker(make_tracker(settings.near_cache())),
          dispatcher(std::make_shared<Dispatcher>(thread.executor(), settings, tracker,
                                                  /*on_callers_executor=*/false)) {}

    Settings settings;
    std::shared_ptr<Tracker> tracker;
    IoThread thread;
    std::shared_ptr<Dispatcher> dispatcher;
};

} // namespace serial_router::detail::redis
