#pragma once

#include <serial_router/detail/adapter_call.hpp>
#include <serial_router/detail/answers.hpp>
#include <serial_router/detail/engine.hpp>
#include <serial_router/detail/scheduler.hpp>
#include <serial_router/detail/shutdown_watch.hpp>
#include <serial_router/detail/striped_counter.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <span>
#include <utility>

namespace serial_router::detail {

/// The part of a router that depends only on its key and value: it runs the engine's rounds, acts
/// on their output, and ends the router's life.
template <class Key, class Value>
class Driver : public Scheduler, public ShutdownListener {
public:
    [[nodiscard]] Stats stats() {
        const std::lock_guard lock(engine_mutex_);
        Stats stats = engine_.stats();
        stats.hits += quick_hits_.total();
        stats.unreadable_entries = events()->unreadable_entries();
        return stats;
    }

    template <std::invocable<Engine<Key, Value>&> Change>
    void adjust(Change change) {
        {
            const std::lock_guard lock(engine_mutex_);
            change(engine_);
        }
        request_round();
    }

    /// For the router's destructor: closes, and ends the threads and adapters. Where waiting for
    /// that could hang, it happens in the background instead.
    void retire() {
        const auto last = new LastClose(std::static_pointer_cast<Driver>(shared_from_this()));
        last->retain();
        push(*last);
        const bool on_own_thread = own_thread().executor().running_in_this_thread();
        const bool inside = Serving::depth(this) > (on_own_thread ? 1 : 0);
        if (inside) {
            run_rounds();
        } else {
            run_to_completion();
        }
        TimePoint patience = never;
        if (on_own_thread || (awaits_ && (context().runs_here() || context().stopped()))) {
            patience = Clock::now();
        } else if (awaits_ && borrows_executor()) {
            patience = after(Clock::now(), std::min(timeout_, Millis{10'000})); // it may not be run
        }
        if (last->wait_or_detach(inside ? std::nullopt : std::optional(patience))) {
            tear_down();
        }
        last->release();
    }

    void on_shutdown() override {
        abandoned_.store(true);
        request_round();
        run_to_completion();
        tear_down();
        torn_down_.wait(false);
        forget_executor();
    }

protected:
    Driver(const boost::asio::any_io_executor& executor, const Settings& settings,
           LocalCache<Key, Value>* local, bool awaits)
        : Scheduler(executor, settings), engine_(settings, gate(), local, random_seed()),
          timeout_(settings.timeout), awaits_(awaits) {}

    virtual void start_jobs(std::span<Job* const> jobs) noexcept = 0;
    virtual void stop_adapters() noexcept = 0;

    void tear_down() {
        if (tearing_down_.exchange(true)) {
            return;
        }
        stop_adapters();
        stop_own_thread();
        torn_down_.store(true);
        torn_down_.notify_all();
    }

    void count_quick_hit() noexcept { quick_hits_.add(); }
    [[nodiscard]] FromWorker from_worker() const noexcept { return {&executor(), &abandoned_}; }

private:
    /// The destructor's `close`. If the destructor has left, it tears the router down itself.
    class LastClose final : public CloseCall<Key> {
    public:
        explicit LastClose(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}

        void deliver() noexcept override {
            std::unique_lock lock(mutex_);
            closed_ = true;
            changed_.notify_one();
            if (detached_) {
                hand_over();
            }
            lock.unlock();
            this->release();
        }

        /// Whether it closed in time, so that the caller must tear down. Without `patience`, never.
        [[nodiscard]] bool wait_or_detach(std::optional<TimePoint> patience) {
            std::unique_lock lock(mutex_);
            if (patience && changed_.wait_until(lock, *patience, [this] { return closed_; })) {
                driver_.reset();
                return true;
            }
            detached_ = true;
            if (closed_) {
                hand_over();
            }
            return false;
        }

    private:
        void hand_over() {
            const auto executor = driver_->own_thread().executor();
            boost::asio::post(executor, [driver = std::move(driver_)] { driver->tear_down(); });
        }

        std::shared_ptr<Driver> driver_;
        std::mutex mutex_;
        std::condition_variable changed_;
        bool closed_ = false;
        bool detached_ = false;
    };

    static std::uint64_t random_seed() {
        std::random_device device;
        return (std::uint64_t{device()} << 32U) ^ device();
    }

    /// User code runs only after the engine's mutex is released, so it may call `stats`.
    TimePoint round(Message* messages) noexcept override {
        Output& output = engine_.output();
        {
            const std::lock_guard lock(engine_mutex_);
            engine_.begin_round(Clock::now());
            while (messages != nullptr) {
                engine_.receive(*std::exchange(messages, messages->next));
            }
            if (abandoned_.load(std::memory_order_relaxed)) {
                engine_.abandon();
            }
            engine_.end_round();
        }
        start_jobs(output.jobs);
        for (const Event& event : output.events) {
            events()->report(event);
        }
        for (Call* call : output.finished) {
            call->release();
        }
        deliver_answers(output.answers);
        output.jobs.clear();
        output.events.clear();
        output.finished.clear();
        output.answers.clear();
        return output.wake_at;
    }

    StripedCounter quick_hits_;
    std::mutex engine_mutex_; ///< Only against `stats` and `adjust`; rounds never contend for it.
    Engine<Key, Value> engine_;
    const Millis timeout_;
    const bool awaits_; ///< Some adapter needs the executor to run.
    std::atomic<bool> abandoned_{false};
    std::atomic<bool> tearing_down_{false};
    std::atomic<bool> torn_down_{false};
};

} // namespace serial_router::detail
