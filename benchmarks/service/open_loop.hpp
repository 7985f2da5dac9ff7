#pragma once

#include "service/scripts.hpp"
#include "support/keys.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <utility>
#include <vector>

namespace service {

/// Requests that arrive at random at a fixed mean rate, however many are still waiting. Each is
/// timed from when it was due, so the time by which the sender fell behind counts too.
class OpenLoop {
public:
    struct Arrival {
        std::int64_t key = 0;
        double due = 0; ///< Seconds from the start, as is `finished`.
        double finished = 0;
        bool failed = false;
    };

    OpenLoop(Client& client, const Stream& stream, double rate, Seconds length)
        : client_(client), stream_(stream), timer_(client.io) {
        std::mt19937_64 random{bench::fresh_seed()};
        position_ = random() % stream.size();
        std::exponential_distribution gap{rate};
        arrivals_.resize(std::max<std::size_t>(static_cast<std::size_t>(rate * length.count()), 2));
        for (double due = 0; Arrival & arrival : arrivals_) {
            arrival.due = due += gap(random);
        }
    }

    /// Called on the client's context, once half of the requests have been sent, and once all have.
    std::function<void()> halfway = [] {};
    std::function<void()> all_sent = [] {};

    /// Returns when every request has completed.
    std::vector<Arrival> run() {
        const auto work = asio::make_work_guard(client_.io);
        start_ = Clock::now();
        wait_until(start_);
        client_.io.restart();
        client_.io.run();
        client_.settle();
        return std::move(arrivals_);
    }

private:
    /// Waking for each request would cost more than serving it.
    static constexpr std::chrono::microseconds shortest_sleep{100};

    struct Waiter final : Caller {
        explicit Waiter(OpenLoop& owner) : loop(owner) {}

        void finish(const std::exception_ptr& error, Row /*row*/) override {
            arrival->finished = loop.elapsed();
            arrival->failed = error != nullptr;
            loop.idle_.push_back(this);
            if (++loop.finished_ == loop.arrivals_.size()) {
                loop.client_.io.stop();
            }
        }

        OpenLoop& loop;
        Arrival* arrival = nullptr;
    };

    [[nodiscard]] double elapsed() const { return Seconds{Clock::now() - start_}.count(); }

    void wait_until(Clock::time_point when) {
        timer_.expires_at(when);
        timer_.async_wait([this](boost::system::error_code) { send_due(); });
    }

    void send_due() {
        for (const double now = elapsed();
             sent_ < arrivals_.size() && arrivals_[sent_].due <= now;) {
            if (idle_.empty()) {
                idle_.push_back(&waiters_.emplace_back(*this));
            }
            Waiter& waiter = *idle_.back();
            idle_.pop_back();
            waiter.request = stream_.take(position_);
            waiter.arrival = &arrivals_[sent_];
            waiter.arrival->key = *waiter.request.keys;
            client_.start(waiter);
            if (++sent_ == arrivals_.size() / 2) {
                halfway();
            }
        }
        if (sent_ == arrivals_.size()) {
            all_sent();
            return;
        }
        wait_until(std::max(start_ + duration_cast<Clock::duration>(Seconds{arrivals_[sent_].due}),
                            Clock::now() + shortest_sleep));
    }

    Client& client_;
    const Stream& stream_;
    asio::steady_timer timer_;
    std::vector<Arrival> arrivals_;
    std::deque<Waiter> waiters_;
    std::vector<Waiter*> idle_;
    Clock::time_point start_;
    std::size_t position_ = 0;
    std::size_t sent_ = 0;
    std::size_t finished_ = 0;
};

} // namespace service
