#pragma once

#include <serial_router/detail/event_sink.hpp>
#include <serial_router/detail/needed_thread.hpp>
#include <serial_router/detail/short_wait.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

namespace serial_router::detail {

/// The one thread that every router has. It runs the timers, so that they fire whatever the
/// workers and the caller's executor are doing, and is the executor of a router that is given none.
class OwnThread {
public:
    OwnThread(const Scheduler* router, std::shared_ptr<EventSink> events, bool spin)
        : thread_([router, spin, loop = loop_, events = std::move(events)] {
              const Serving serving(router);
              loop->run_until_stopped(*events, spin);
          }) {}

    OwnThread(const OwnThread&) = delete;
    OwnThread& operator=(const OwnThread&) = delete;
    ~OwnThread() { stop(); }

    [[nodiscard]] boost::asio::io_context::executor_type executor() const noexcept {
        return loop_->get_executor();
    }

    /// Only for handlers that run on this thread.
    [[nodiscard]] boost::asio::steady_timer& timer() noexcept { return loop_->timer; }

    /// Runs the handlers that are ready and destroys the others. On the thread itself it cannot
    /// wait for that.
    void stop() {
        if (!thread_.joinable()) {
            return;
        }
        boost::asio::post(executor(), [loop = loop_.get()] {
            loop->finished = true;
            loop->stop();
        });
        if (thread_.get_id() == std::this_thread::get_id()) {
            thread_.detach();
        } else {
            thread_.join();
        }
    }

private:
    struct Loop : boost::asio::io_context {
        void run_until_stopped(EventSink& events, bool spin) {
            ShortWait short_wait(spin ? 1 : 0);
            auto work = boost::asio::make_work_guard(*this);
            // Handlers that are ready still run after the stop, but cannot keep it off for ever.
            for (std::size_t turns_left = 100'000; turns_left > 0;) {
                try {
                    restart();
                    if (finished) {
                        --turns_left;
                        if (poll_one() == 0) {
                            break;
                        }
                    } else if (!short_wait.spin_until([this] { return poll() > 0; })) {
                        run_one();
                    }
                } catch (...) {
                    events.report({EventKind::handler_threw, "a completion handler threw",
                                   std::current_exception()});
                }
            }
            shutdown(); // a handler left over may own the router's state, which owns this
        }

        boost::asio::steady_timer timer{*this};
        bool finished = false;
    };

    std::shared_ptr<Loop> loop_ = std::make_shared<Loop>();
    std::thread thread_;
};

} // namespace serial_router::detail
