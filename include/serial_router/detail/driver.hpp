#pragma once

#include <serial_router/detail/adapter_call.hpp>
#include <serial_router/detail/answers.hpp>
#include <serial_router/detail/engine.hpp>
#include <serial_router/detail/last_close.hpp>
#include <serial_router/detail/scheduler.hpp>
#include <serial_router/detail/striped_counter.hpp>
#include <serial_router/detail/submit.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// The part of a router that depends only on its key and value: it runs the engine's rounds, acts
/// on their output, and ends the router's life.
template <class Key, class Value>
class Driver : public Scheduler {
    using Core = Engine<Key, Value>;

public:
    [[nodiscard]] Stats stats() {
        std::unique_lock lock(engine_mutex());
        Stats stats = engine_.stats(Clock::now());
        lock.unlock();
        stats.hot_keys = hot_keys().hottest();
        stats.hits += quick_hits_.total();
        events()->add_counts(stats);
        return stats;
    }

    /// Changes one of the engine's switches before it returns.
    template <std::invocable<Core&> Change>
    void adjust(Change change) {
        {
            const std::lock_guard lock(engine_mutex());
            change(engine_);
        }
        request_round();
    }

    /// For the router's destructor: closes, and ends the threads and adapters. If closing needs
    /// this very thread, it goes on in the background. If it needs an executor that nobody runs,
    /// the work there is abandoned.
    void retire() {
        const std::unique_ptr<LastClose<Key>, ReleaseCall> last(new LastClose<Key>);
        last->retain();
        push(*last);
        const bool on_own_thread = own_thread().executor().running_in_this_thread();
        bool in_background = Serving::depth(this) > (on_own_thread ? 1 : 0);
        in_background ? run_rounds() : await_round();

        const TimePoint give_up_at = Clock::now() + std::min(timeout_, Millis{10'000});
        for (Millis wait{0}; !in_background && !last->wait_for(wait); wait = Millis{5}) {
            const bool needs_executor = adapter_executor_.waits.load() > 0;
            in_background = on_own_thread || (needs_executor && context().runs_here());
            if (needs_executor && !in_background && borrows_executor() &&
                (context().stopped() || Clock::now() > give_up_at)) {
                abandon();
            }
        }
        if (!in_background) {
            tear_down();
            return;
        }
        last->when_closed([self = std::static_pointer_cast<Driver>(shared_from_this())]() mutable {
            const auto executor = self->own_thread().executor();
            boost::asio::post(executor, [self = std::move(self)] { self->tear_down(); });
        });
    }

    void on_shutdown(const boost::asio::execution_context& dying) override {
        const void* expected = &dying;
        watched(dying).compare_exchange_strong(expected, nullptr);
        if (&dying != borrowed_context_) {
            in_a_round([&dying](Core& engine) { engine.disown(&dying); });
            return;
        }
        abandon();
        tear_down();
        torn_down_.wait(false);
        in_a_round(&Core::write_off_jobs);
        adapter_executor_.executor = nullptr;
        forget_executor();
    }

protected:
    Driver(const boost::asio::any_io_executor& executor, const Settings& settings,
           LocalCache<Key, Value>* local)
        : Scheduler(executor, settings), engine_(settings, gate(), local, random_seed()),
          timeout_(settings.timeout), borrowed_context_(executor ? &executor.context() : nullptr),
          adapter_executor_{this->executor()} {}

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
    [[nodiscard]] AdapterExecutor& adapter_executor() noexcept { return adapter_executor_; }

private:
    static std::uint64_t random_seed() {
        std::random_device device;
        return (std::uint64_t{device()} << 32U) ^ device();
    }

    void abandon() {
        adapter_executor_.abandoned.store(true);
        in_a_round(&Core::abandon);
    }

    /// Returns once `action` has run on the engine, after the messages already pushed.
    void in_a_round(std::function<void(Core&)> action) {
        await_round();
        adjust([&](Core& /*engine*/) { actions_.push_back(std::move(action)); });
        await_round();
    }

    /// Handlers and `on_event` run after the engine's mutex is released, so they may call `stats`.
    TimePoint round(Message* messages) noexcept override {
        Output& output = engine_.output();
        {
            const std::lock_guard lock(engine_mutex());
            engine_.begin_round(Clock::now());
            while (messages != nullptr) {
                engine_.receive(*std::exchange(messages, messages->next));
            }
            for (const auto& action : actions_) {
                action(engine_);
            }
            actions_.clear();
            engine_.end_round();
            set_idle(engine_.idle());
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
    Core engine_;
    std::vector<std::function<void(Core&)>> actions_;
    const Millis timeout_;
    const boost::asio::execution_context* const borrowed_context_;
    AdapterExecutor adapter_executor_;
    std::atomic<bool> tearing_down_{false};
    std::atomic<bool> torn_down_{false};
};

} // namespace serial_router::detail
