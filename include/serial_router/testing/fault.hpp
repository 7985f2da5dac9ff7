#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::testing {

/// The calls of a fake that a fault or a counter refers to.
enum class Op : std::uint8_t {
    load,  ///< A store's `load` and `load_many`.
    write, ///< A store's `save`, `erase`, `modify`, `commit_group` and `transact`.
    get,   ///< A cache's `get` and `get_many`.
    set,
    erase, ///< A cache's `erase` and `erase_many`.
    lease,
    renew,
    release,
    fill,
    mark,
    unmark,
    any,
};

/// For `When::times`: every call, until the fault is released.
inline constexpr std::size_t always = std::numeric_limits<std::size_t>::max();

/// Which calls a fault strikes. By default it strikes the next one, whatever its keys.
template <class Key>
struct When {
    std::optional<Key> key = std::nullopt; ///< Only a call that has this among its keys.
    std::size_t times = 1;
    std::exception_ptr error = nullptr; ///< What a failing call throws, if not `InjectedFailure`.
};

class InjectedFailure : public std::runtime_error {
public:
    InjectedFailure() : std::runtime_error("injected failure") {}
};

template <class Key>
class FaultControls;

/// A handle to an injected fault. Thread-safe.
class Fault {
public:
    /// The calls struck so far.
    [[nodiscard]] std::size_t hits() const {
        const std::lock_guard lock{state_->mutex};
        return state_->hits;
    }

    /// Waits until that many calls were struck, and throws if `limit` passes first.
    void wait(std::size_t calls = 1, std::chrono::seconds limit = std::chrono::minutes{1}) const {
        std::unique_lock lock{state_->mutex};
        if (!state_->changed.wait_for(lock, limit, [&] { return state_->hits >= calls; })) {
            throw std::runtime_error("the fault struck " + std::to_string(state_->hits) + " of " +
                                     std::to_string(calls) + " expected calls");
        }
    }

    /// Ends the fault: held calls go on, and deferred effects land before this returns.
    void release() const {
        std::vector<std::function<void()>> deferred;
        {
            const std::lock_guard lock{state_->mutex};
            state_->released = true;
            deferred.swap(state_->deferred);
            state_->changed.notify_all();
        }
        std::ranges::for_each(deferred, [](const auto& effect) { effect(); });
    }

private:
    template <class Key>
    friend class FaultControls;

    struct State {
        std::mutex mutex;
        std::condition_variable changed;
        std::size_t hits = 0;
        bool released = false;
        std::vector<std::function<void()>> deferred;
    };

    [[nodiscard]] bool released() const {
        const std::lock_guard lock{state_->mutex};
        return state_->released;
    }

    void count_hit() const {
        const std::lock_guard lock{state_->mutex};
        ++state_->hits;
        state_->changed.notify_all();
    }

    void await_release(std::optional<std::chrono::milliseconds> limit) const {
        std::unique_lock lock{state_->mutex};
        const auto is_released = [&] { return state_->released; };
        if (limit) {
            state_->changed.wait_for(lock, *limit, is_released);
        } else {
            state_->changed.wait(lock, is_released);
        }
    }

    void on_release(std::function<void()> effect) const {
        std::unique_lock lock{state_->mutex};
        if (state_->released) {
            lock.unlock();
            effect();
        } else {
            state_->deferred.push_back(std::move(effect));
        }
    }

    std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A fault that holds calls, and releases them when it goes out of scope, so that a failed
/// assertion does not hang the test. Declare it after the router whose calls it holds.
class [[nodiscard]] Hold : public Fault {
public:
    explicit Hold(Fault fault) : Fault(std::move(fault)) {}
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() { release(); }
};

} // namespace serial_router::testing
