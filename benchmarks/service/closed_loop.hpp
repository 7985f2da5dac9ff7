#pragma once

#include "service/client.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <future>
#include <latch>
#include <span>
#include <vector>

namespace service {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline constexpr Seconds until_done = std::chrono::hours{1};

enum class Style : std::uint8_t { blocking, callback, coroutine };

/// What one caller asks. `next` is false once there is no more.
template <class S>
concept Script = requires(S& script, Request& request, const Row& row) {
    { script.next(request) } -> std::same_as<bool>;
    script.done(request, row);
};

/// A caller for each script, which makes its next request when the last has completed. Blocking
/// callers have a thread each; the others share one.
template <Script S>
class ClosedLoop {
public:
    ClosedLoop(Client& client, std::span<S> scripts) : client_(client) {
        for (S& script : scripts) {
            callers_.emplace_back(*this, script);
        }
    }

    /// Starts no request after `limit`. Gives requests per second, or throws the first failure.
    double run(Style style, Seconds limit) {
        std::latch go{1};
        std::vector<std::future<void>> threads;
        const auto launch = [&](auto work) {
            threads.push_back(std::async(std::launch::async, [&go, work] {
                go.wait();
                work();
            }));
        };
        if (style == Style::blocking) {
            for (Looper& caller : callers_) {
                launch([&caller] { caller.call_until_over(); });
            }
        } else {
            launch([this, style] { run_context(style); });
        }
        const auto start = Clock::now();
        go.count_down();
        for (const auto& thread : threads) {
            thread.wait_until(start + limit);
        }
        over_ = true;
        for (auto& thread : threads) {
            thread.get();
        }
        client_.settle();

        double count = 0;
        auto end = start;
        for (const Looper& caller : callers_) {
            if (caller.failure) {
                std::rethrow_exception(caller.failure);
            }
            count += static_cast<double>(caller.count);
            end = std::max(end, caller.end);
        }
        return count / Seconds{end - start}.count();
    }

private:
    struct alignas(128) Looper final : Caller {
        Looper(ClosedLoop& owner, S& own) : loop(owner), script(own) {}

        bool next() {
            if (!failure && !loop.over_.load(std::memory_order_relaxed) && script.next(request)) {
                ++count;
                return true;
            }
            end = Clock::now();
            return false;
        }

        void call_until_over() {
            while (next()) {
                script.done(request, loop.client_.call(request));
            }
        }

        asio::awaitable<void> await_until_over() {
            while (next()) {
                const Row row = co_await loop.client_.await(request);
                script.done(request, row);
            }
        }

        void start_next() {
            if (next()) {
                loop.client_.start(*this);
            } else {
                loop.leave();
            }
        }

        void finish(const std::exception_ptr& error, Row row) override {
            if (error) {
                failure = error;
            } else {
                script.done(request, row);
            }
            start_next();
        }

        ClosedLoop& loop;
        S& script;
        std::uint64_t count = 0;
        Clock::time_point end;
        std::exception_ptr failure;
    };

    void run_context(Style style) {
        asio::io_context& io = client_.io;
        const auto work = asio::make_work_guard(io);
        for (Looper& caller : callers_) {
            if (style == Style::callback) {
                asio::post(io, [&caller] { caller.start_next(); });
            } else {
                asio::co_spawn(io, caller.await_until_over(),
                               [this, &caller](const std::exception_ptr& error) {
                                   caller.failure = error;
                                   leave();
                               });
            }
        }
        io.restart();
        io.run();
    }

    void leave() {
        if (++left_ == callers_.size()) {
            client_.io.stop();
        }
    }

    Client& client_;
    std::deque<Looper> callers_;
    std::atomic<bool> over_ = false;
    std::size_t left_ = 0;
};

template <Script S>
double closed_loop_rate(Client& client, Style style, std::vector<S>& scripts, Seconds limit) {
    return ClosedLoop<S>{client, scripts}.run(style, limit);
}

} // namespace service
