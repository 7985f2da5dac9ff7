#pragma once

#include <serial_router/detail/call.hpp>
#include <serial_router/detail/event_sink.hpp>
#include <serial_router/detail/hot_keys.hpp>
#include <serial_router/detail/needed_thread.hpp>
#include <serial_router/detail/own_thread.hpp>
#include <serial_router/detail/settings.hpp>
#include <serial_router/detail/short_wait.hpp>
#include <serial_router/detail/shutdown_watch.hpp>
#include <serial_router/detail/thread_slot.hpp>
#include <serial_router/detail/time.hpp>
#include <serial_router/detail/write_gate.hpp>
#include <serial_router/key_hash.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

namespace serial_router::detail {

/// Decides which thread runs the engine. This is the whole of the router's concurrency design.
///
/// The engine belongs to no thread. Anyone with news for it pushes a message on the *inbox*, a
/// lock-free stack, and then sees to it that a round will run, in one of two ways:
///
/// - `run_rounds` runs one on the spot. This suits a thread with nothing better to do: a blocking
///   caller, or a worker with no next job. A lone miss then costs two thread switches.
/// - `schedule` posts one, unless one is posted already. This suits async callers and busy
///   workers. Whatever arrives before the round runs shares it, which is where batches come from.
///   Only a call that finds the router idle has nothing to share, and runs its round on the spot.
///
/// The `running_` flag admits one round at a time, and nobody waits for it: a thread that finds it
/// set leaves, because its holder looks at the inbox again after clearing it. Both sides write one
/// of the two and then read the other, so both are sequentially consistent, as are the `posted`
/// flags, for the same reason. The flag also orders each round after the one before.
class Scheduler : public ShutdownListener, public std::enable_shared_from_this<Scheduler> {
public:
    /// The caller's executor, or else the router's own. Once that is gone, the system's.
    [[nodiscard]] const boost::asio::any_io_executor& executor() const noexcept {
        return executor_gone_.load(std::memory_order_acquire) ? last_resort_ : executor_;
    }
    [[nodiscard]] bool borrows_executor() const noexcept { return borrows_executor_; }
    [[nodiscard]] WriteGate& gate() noexcept { return gate_; }
    [[nodiscard]] ShortWait& callers_wait() noexcept { return callers_wait_; }
    [[nodiscard]] HotKeys& hot_keys() noexcept { return hot_keys_; }
    [[nodiscard]] const std::shared_ptr<EventSink>& events() const noexcept { return events_; }

    /// Held while the engine runs, for those who look at it between rounds. Rounds never contend.
    [[nodiscard]] std::mutex& engine_mutex() noexcept { return engine_mutex_; }

    [[nodiscard]] bool needs_this_thread() const noexcept {
        return Serving::depth(this) > 0 || context_.runs_here();
    }

    /// Asks to be told when `context` is destroyed. Asking again costs one load.
    void watch(boost::asio::execution_context& context) {
        if (auto& known = watched(context); known.load(std::memory_order_acquire) != &context &&
                                            &context != &own_thread_.executor().context()) {
            ShutdownWatch::listen(context, weak_from_this());
            known.store(&context, std::memory_order_release);
        }
    }

    void push(Message& message) noexcept {
        message.next = inbox_.load(std::memory_order_relaxed);
        while (!inbox_.compare_exchange_weak(message.next, &message)) {
        }
    }

    void run_rounds() noexcept {
        // A borrowed thread has its own work to go back to, and the router's has other handlers.
        constexpr int most_rounds = 2;
        for (int rounds = 0; inbox_.load() != nullptr || wanted_.load(); ++rounds) {
            if (rounds >= most_rounds && !stopped_.load()) {
                schedule_on_own_thread();
                return;
            }
            if (running_.exchange(true)) {
                return;
            }
            const Serving serving(this);
            if (wanted_.load() && wanted_.exchange(false)) {
                armed_for_ = never;
            }
            const std::uint64_t number = rounds_begun_.fetch_add(1) + 1;
            arm_timer(round(take_messages()));
            rounds_ended_.store(number, std::memory_order_release);
            running_.store(false);
        }
    }

    void schedule() noexcept {
        if (stopped_.load() || (idle_.load(std::memory_order_relaxed) &&
                                idle_.exchange(false, std::memory_order_relaxed))) {
            run_rounds();
        } else {
            post_round(executor_, borrows_executor_ ? posted_on_executor_ : posted_on_own_thread_);
        }
    }

    void schedule_on_own_thread() noexcept {
        post_round(own_thread_.executor(), posted_on_own_thread_);
    }

protected:
    Scheduler(const boost::asio::any_io_executor& executor, const Settings& settings)
        : callers_wait_(settings.spin ? 4 : 0),
          gate_(settings.in_process_cache || settings.local_copies), hot_keys_(settings.hot_keys),
          events_(std::make_shared<EventSink>(this, settings.on_event)),
          own_thread_(this, events_, settings.spin),
          executor_(executor ? executor : own_thread_.executor()),
          borrows_executor_(static_cast<bool>(executor)), context_(executor_) {}

    /// Runs the engine on `messages`, oldest first, and returns when it wants to run next.
    virtual TimePoint round(Message* messages) noexcept = 0;

    /// A hint, for `schedule`.
    void set_idle(bool idle) noexcept { idle_.store(idle, std::memory_order_relaxed); }

    /// Runs a round even if no message has come.
    void request_round() noexcept {
        wanted_.store(true);
        run_rounds();
    }

    /// Returns once a whole round has run since the call, so every message pushed before it has
    /// been dealt with. Not for a thread that is in a round.
    void await_round() noexcept {
        const std::uint64_t begun = rounds_begun_.load();
        while (rounds_ended_.load(std::memory_order_acquire) <= begun) {
            request_round();
            std::this_thread::yield();
        }
    }

    /// From here on each thread runs its own rounds, which can only refuse its calls.
    void stop_own_thread() {
        stopped_.store(true);
        await_round();
        if (!borrows_executor_) {
            executor_gone_.store(true, std::memory_order_release);
        }
        own_thread_.stop();
        events_->disconnect();
    }

    /// The caller's context is being destroyed, and a strand must not outlive it.
    void forget_executor() {
        executor_gone_.store(true, std::memory_order_release);
        executor_ = nullptr;
        context_ = ContextProbe(executor_);
    }

    [[nodiscard]] std::atomic<const void*>&
    watched(const boost::asio::execution_context& context) noexcept {
        return watched_[mix_bits(std::hash<const void*>{}(&context)) % watched_.size()];
    }

    [[nodiscard]] const ContextProbe& context() const noexcept { return context_; }
    [[nodiscard]] OwnThread& own_thread() noexcept { return own_thread_; }

private:
    Message* take_messages() noexcept {
        Message* oldest = nullptr;
        for (Message* message = inbox_.exchange(nullptr); message != nullptr;) {
            Message* older = std::exchange(message->next, oldest);
            oldest = std::exchange(message, older);
        }
        return oldest;
    }

    template <class Executor>
    void post_round(const Executor& executor, std::atomic<bool>& posted) noexcept {
        if (posted.load() || posted.exchange(true)) {
            return;
        }
        boost::asio::post(executor, [weak = weak_from_this(), &posted] {
            if (const auto self = weak.lock()) {
                posted.store(false);
                self->run_rounds();
            }
        });
    }

    /// The timer is only ever moved earlier, so a steady stream of calls rarely touches it.
    void arm_timer(TimePoint wake_at) noexcept {
        if (wake_at >= armed_for_) {
            return;
        }
        armed_for_ = wake_at;
        boost::asio::post(own_thread_.executor(),
                          [weak = weak_from_this(), wake_at, &timer = own_thread_.timer()] {
                              timer.expires_at(wake_at);
                              timer.async_wait([weak](boost::system::error_code error) {
                                  if (const auto self = error ? nullptr : weak.lock()) {
                                      self->request_round();
                                  }
                              });
                          });
    }

    ShortWait callers_wait_;
    WriteGate gate_;
    HotKeys hot_keys_;
    std::shared_ptr<EventSink> events_;
    OwnThread own_thread_;
    boost::asio::any_io_executor executor_;
    const bool borrows_executor_;
    ContextProbe context_;
    const boost::asio::any_io_executor last_resort_ = boost::asio::system_executor();
    std::atomic<bool> executor_gone_{false};
    std::atomic<bool> stopped_{false};
    std::array<std::atomic<const void*>, 64> watched_{};

    alignas(cache_line_size) std::atomic<Message*> inbox_{nullptr};
    std::atomic<bool> posted_on_executor_{false};
    std::atomic<bool> posted_on_own_thread_{false};
    std::atomic<bool> idle_{true};
    std::atomic<bool> wanted_{false};
    std::atomic<bool> running_{false};
    std::atomic<std::uint64_t> rounds_begun_{0};
    std::atomic<std::uint64_t> rounds_ended_{0};
    TimePoint armed_for_ = never;
    std::mutex engine_mutex_;
};

} // namespace serial_router::detail
