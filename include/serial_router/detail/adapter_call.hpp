#pragma once

#include <serial_router/detail/awaited.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/co_spawn.hpp>

#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <coroutine>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

// A job is written once, as a coroutine that says `co_await via([&] { return store.load(key); })`.
// On a worker, `via` blocks and the coroutine never suspends. On the executor it suspends.

namespace serial_router::detail {

/// A coroutine that starts at once and frees itself.
struct Detached {
    struct promise_type { // NOLINT(readability-identifier-naming)
        static Detached get_return_object() noexcept { return {}; }
        static std::suspend_never initial_suspend() noexcept { return {}; }
        static std::suspend_never final_suspend() noexcept { return {}; }
        static void return_void() noexcept {}
        static void unhandled_exception() noexcept { std::terminate(); }
    };
};

/// The executor on which awaitable members run.
struct AdapterExecutor {
    boost::asio::any_io_executor executor;
    std::atomic<int> waits{0};          ///< Members that have been started there and not finished.
    std::atomic<bool> abandoned{false}; ///< Nobody waits for them any more.
};

/// One call of an awaitable member, whose result need not be default-constructible as Asio's must.
template <std::invocable Member>
struct AwaitedCall : std::suspend_always {
    using Result = AwaitedResult<std::invoke_result_t<Member>>;

    AwaitedCall(Member to_call, AdapterExecutor& executor) noexcept
        : member(to_call), on(&executor) {}

    template <std::invocable<std::exception_ptr> Handler>
    void spawn(Handler handler) {
        on->waits.fetch_add(1, std::memory_order_relaxed);
        boost::asio::co_spawn(on->executor, collect(), std::move(handler));
    }

    boost::asio::awaitable<void> collect() {
        if constexpr (std::is_void_v<Result>) {
            co_await member();
        } else {
            result.emplace(co_await member());
        }
    }

    Result await_resume() {
        on->waits.fetch_sub(1, std::memory_order_relaxed);
        if (error) {
            std::rethrow_exception(error);
        }
        if constexpr (!std::is_void_v<Result>) {
            return std::move(result).value();
        }
    }

    Member member;
    AdapterExecutor* on;
    std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result;
    std::exception_ptr error;
};

/// One call of a plain member.
template <std::invocable Member>
struct PlainCall : std::suspend_never {
    decltype(auto) await_resume() { return member(); }

    Member member;
};

template <template <class> class Awaiting, std::invocable Member>
auto call_member(Member member, AdapterExecutor* on) noexcept {
    if constexpr (Awaitable<std::invoke_result_t<Member>>) {
        return Awaiting<Member>(member, *on);
    } else {
        return PlainCall<Member>{{}, member};
    }
}

/// Owns a suspended job, so that an executor which shuts down frees it.
class SuspendedJob {
public:
    explicit SuspendedJob(std::coroutine_handle<> job) noexcept : job_(job) {}
    SuspendedJob(SuspendedJob&& other) noexcept : job_(std::exchange(other.job_, nullptr)) {}
    SuspendedJob(const SuspendedJob&) = delete;
    SuspendedJob& operator=(const SuspendedJob&) = delete;
    SuspendedJob& operator=(SuspendedJob&&) = delete;

    ~SuspendedJob() {
        if (job_) {
            job_.destroy();
        }
    }

    void resume() { std::exchange(job_, nullptr).resume(); }

private:
    std::coroutine_handle<> job_;
};

/// Calls members from a thread that may block. The job stays suspended, for good, only if the
/// executor is abandoned while it waits for an awaitable member.
struct FromWorker {
    template <class Member>
    struct Awaiting : AwaitedCall<Member> {
        using AwaitedCall<Member>::AwaitedCall;

        bool await_suspend(std::coroutine_handle<> job) noexcept {
            const auto wait = std::make_shared<Wait>();
            this->spawn([wait](std::exception_ptr error) {
                const std::lock_guard lock(wait->mutex);
                wait->outcome = std::move(error);
                wait->changed.notify_one();
            });
            std::unique_lock lock(wait->mutex);
            while (!wait->changed.wait_for(lock, std::chrono::milliseconds(50),
                                           [&] { return wait->outcome.has_value(); })) {
                if (this->on->abandoned.load()) {
                    wait->abandoned.emplace(job);
                    return true;
                }
            }
            this->error = std::move(*wait->outcome);
            return false;
        }
    };

    struct Wait {
        std::mutex mutex;
        std::condition_variable changed;
        std::optional<std::exception_ptr> outcome;
        std::optional<SuspendedJob> abandoned;
    };

    template <std::invocable Member>
    auto operator()(Member member) const noexcept {
        return call_member<Awaiting>(member, on);
    }

    [[nodiscard]] static std::suspend_never arrive() noexcept { return {}; }

    AdapterExecutor* on = nullptr;
};

/// Calls awaitable members without holding a thread.
struct OnExecutor {
    template <class Member>
    struct Awaiting : AwaitedCall<Member> {
        using AwaitedCall<Member>::AwaitedCall;

        void await_suspend(std::coroutine_handle<> job) noexcept {
            this->spawn([this, suspended = SuspendedJob(job)](std::exception_ptr thrown) mutable {
                this->error = std::move(thrown);
                suspended.resume();
            });
        }
    };

    template <std::invocable Member>
    auto operator()(Member member) const noexcept {
        return call_member<Awaiting>(member, on);
    }

    /// Moves the job to the executor. Until it has arrived, its writes can still be withdrawn.
    [[nodiscard]] auto arrive() const noexcept { return (*this)(&nothing); }

    static boost::asio::awaitable<void> nothing() { co_return; }

    AdapterExecutor* on = nullptr;
};

template <class Via>
concept AdapterCaller = std::same_as<Via, FromWorker> || std::same_as<Via, OnExecutor>;

} // namespace serial_router::detail
