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
#include <stdexcept>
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

/// The result of an awaitable member, which need not be default-constructible as Asio's must.
template <std::invocable Member>
struct AwaitedOutcome {
    using Result = AwaitedResult<std::invoke_result_t<Member>>;

    boost::asio::awaitable<void> collect(Member member) {
        if constexpr (std::is_void_v<Result>) {
            co_await member();
        } else {
            result.emplace(co_await member());
        }
    }

    Result take() {
        if (error) {
            std::rethrow_exception(error);
        }
        if constexpr (!std::is_void_v<Result>) {
            return std::move(result).value();
        }
    }

    std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result;
    std::exception_ptr error;
};

/// Calls members from a thread that may block.
struct FromWorker {
    template <std::invocable Member>
    struct Awaiter : std::suspend_never {
        decltype(auto) await_resume() {
            if constexpr (Awaitable<std::invoke_result_t<Member>>) {
                return from->wait_for(member);
            } else {
                return member();
            }
        }

        Member member;
        const FromWorker* from;
    };

    template <std::invocable Member>
    Awaiter<Member> operator()(Member member) const noexcept {
        return {{}, member, this};
    }

    template <std::invocable Member>
    [[nodiscard]] auto wait_for(Member member) const {
        struct Shared {
            AwaitedOutcome<Member> outcome;
            std::mutex mutex;
            std::condition_variable changed;
            bool done = false;
        };
        const auto shared = std::make_shared<Shared>();
        boost::asio::co_spawn(*executor, shared->outcome.collect(member),
                              [shared](std::exception_ptr error) {
                                  const std::lock_guard lock(shared->mutex);
                                  shared->outcome.error = std::move(error);
                                  shared->done = true;
                                  shared->changed.notify_one();
                              });
        std::unique_lock lock(shared->mutex);
        while (!shared->changed.wait_for(lock, std::chrono::milliseconds(100),
                                         [&] { return shared->done; })) {
            if (abandoned->load()) {
                throw std::runtime_error("serial_router: the executor was shut down");
            }
        }
        return shared->outcome.take();
    }

    const boost::asio::any_io_executor* executor = nullptr;
    const std::atomic<bool>* abandoned = nullptr; ///< The executor will never run again.
};

/// Calls awaitable members without holding a thread.
struct OnExecutor {
    /// Owns the suspended job, so that an executor which shuts down frees it.
    class Resume {
    public:
        Resume(std::coroutine_handle<> job, std::exception_ptr& error) noexcept
            : job_(job), error_(&error) {}
        Resume(Resume&& other) noexcept
            : job_(std::exchange(other.job_, nullptr)), error_(other.error_) {}
        Resume& operator=(Resume&&) = delete;

        ~Resume() {
            if (job_) {
                job_.destroy();
            }
        }

        void operator()(std::exception_ptr error) {
            *error_ = std::move(error);
            std::exchange(job_, nullptr).resume();
        }

    private:
        std::coroutine_handle<> job_;
        std::exception_ptr* error_;
    };

    template <std::invocable Member>
    struct Awaiter : std::suspend_always {
        Awaiter(Member to_call, const OnExecutor& on) : member(to_call), executor(on.executor) {}

        void await_suspend(std::coroutine_handle<> job) noexcept {
            boost::asio::co_spawn(*executor, outcome.collect(member), Resume(job, outcome.error));
        }

        auto await_resume() { return outcome.take(); }

        Member member;
        const boost::asio::any_io_executor* executor;
        AwaitedOutcome<Member> outcome;
    };

    template <std::invocable Member>
    Awaiter<Member> operator()(Member member) const {
        return {member, *this};
    }

    const boost::asio::any_io_executor* executor = nullptr;
};

template <class Via>
concept AdapterCaller = std::same_as<Via, FromWorker> || std::same_as<Via, OnExecutor>;

} // namespace serial_router::detail
