#pragma once

#include <serial_router/detail/call.hpp>
#include <serial_router/detail/event_sink.hpp>
#include <serial_router/detail/needed_thread.hpp>
#include <serial_router/detail/own_thread.hpp>
#include <serial_router/detail/settings.hpp>
#include <serial_router/detail/time.hpp>
#include <serial_router/detail/write_gate.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>

#include <atomic>
#include <memory>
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
///
/// The `running_` flag admits one round at a time, and nobody waits for it: a thread that finds it
/// set leaves, because its holder looks at the inbox again after clearing it. Both sides write one
/// of the two and then read the other, so both are sequentially consistent, as are the `posted`
/// flags, for the same reason. The flag also orders each round after the one before.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
public:
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    virtual ~Scheduler() = default;

    /// The caller's executor, or else the router's own.
    [[nodiscard]] const boost::asio::any_io_executor& executor() const noexcept {
        return executor_;
    }
    [[nodiscard]] bool borrows_executor() const noexcept { return borrows_executor_; }
    [[nodiscard]] WriteGate& gate() noexcept { return gate_; }

    [[nodiscard]] bool needs_this_thread() const noexcept {
        return Serving::depth(this) > 0 || context_.runs_here();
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
            arm_timer(round(take_messages()));
            running_.store(false);
        }
    }

    void schedule() noexcept {
        if (stopped_.load()) {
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
        : gate_(settings.in_process_cache),
          events_(std::make_shared<EventSink>(this, settings.on_event)), own_thread_(this, events_),
          executor_(executor ? executor : own_thread_.executor()),
          borrows_executor_(static_cast<bool>(executor)), context_(executor_) {}

    /// Runs the engine on `messages`, oldest first, and returns when it wants to run next.
    virtual TimePoint round(Message* messages) noexcept = 0;

    /// Runs a round even if no message has come.
    void request_round() noexcept {
        wanted_.store(true);
        run_rounds();
    }

    /// Returns once every message pushed before it has been dealt with.
    void run_to_completion() noexcept {
        do {
            run_rounds();
            std::this_thread::yield();
        } while (inbox_.load() != nullptr || wanted_.load() || running_.load());
    }

    /// From here on each thread runs its own rounds, which can only refuse its calls.
    void stop_own_thread() {
        stopped_.store(true);
        run_to_completion();
        own_thread_.stop();
        events_->disconnect();
    }

    /// The caller's context is being destroyed, and a strand must not outlive it.
    void forget_executor() {
        executor_ = own_thread_.executor();
        context_ = ContextProbe(executor_);
    }

    [[nodiscard]] const ContextProbe& context() const noexcept { return context_; }
    [[nodiscard]] const std::shared_ptr<EventSink>& events() const noexcept { return events_; }
    [[nodiscard]] OwnThread& own_thread() noexcept { return own_thread_; }

private:
    static constexpr std::size_t cache_line = 64;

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

    WriteGate gate_;
    std::shared_ptr<EventSink> events_;
    OwnThread own_thread_;
    boost::asio::any_io_executor executor_;
    const bool borrows_executor_;
    ContextProbe context_;
    std::atomic<bool> stopped_{false};

    alignas(cache_line) std::atomic<Message*> inbox_{nullptr};
    std::atomic<bool> posted_on_executor_{false};
    std::atomic<bool> posted_on_own_thread_{false};
    std::atomic<bool> wanted_{false};
    std::atomic<bool> running_{false};
    TimePoint armed_for_ = never;
};

} // namespace serial_router::detail
