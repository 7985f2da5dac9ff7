#pragma once

#include "support/timing.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

namespace bench {

/// A closed loop on one thread: each request that completes starts the next.
template <class Start>
class InFlight {
public:
    /// The completion handler, which must run on the loop's context. It ignores any result.
    struct Done {
        using executor_type = boost::asio::io_context::executor_type;

        [[nodiscard]] executor_type get_executor() const noexcept {
            return loop->io_.get_executor();
        }

        void operator()(const std::exception_ptr& error, const auto&... result) const {
            if (error) {
                std::rethrow_exception(error);
            }
            (keep(result), ...);
            loop->finish_one();
        }

        InFlight* loop;
    };

    InFlight(boost::asio::io_context& io, std::span<const std::int64_t> keys, Start& start)
        : io_(io), keys_(keys), start_(start) {}

    void run(std::size_t window) {
        const auto work = boost::asio::make_work_guard(io_);
        boost::asio::post(io_, [this, window] {
            while (started_ < std::min(window, keys_.size())) {
                start_(keys_[started_++], Done{this});
            }
        });
        io_.restart();
        io_.run();
    }

private:
    void finish_one() {
        if (++finished_ == keys_.size()) {
            io_.stop();
        } else if (started_ < keys_.size()) {
            start_(keys_[started_++], Done{this});
        }
    }

    boost::asio::io_context& io_;
    std::span<const std::int64_t> keys_;
    Start& start_;
    std::size_t started_ = 0;
    std::size_t finished_ = 0;
};

/// Calls `start(key, done)` for each key, with `window` in flight, and gives requests per second.
template <class Start>
double rate_in_flight(boost::asio::io_context& io, std::span<const std::int64_t> keys,
                      std::size_t window, Start start) {
    InFlight<Start> loop(io, keys, start);
    return static_cast<double>(keys.size()) / seconds_of([&] { loop.run(window); });
}

} // namespace bench
