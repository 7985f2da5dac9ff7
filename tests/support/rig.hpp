#pragma once

#include "support/eventually.hpp"

#include <serial_router/serial_router.hpp>
#include <serial_router/testing/fake_cache.hpp>
#include <serial_router/testing/fake_shared_cache.hpp>
#include <serial_router/testing/fake_store.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

// What the router's tests share.

namespace rig {

namespace sr = serial_router;
namespace asio = boost::asio;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using sr::testing::always;
using sr::testing::Op;
using support::eventually;

using Row = std::optional<int>;
using Store = sr::testing::FakeStore<long, int>;
using Memory = sr::MemoryCache<long, int>;
using Plain = sr::testing::FakeCache<long, int>;
using Shared = sr::testing::FakeSharedCache<long, int>;

inline constexpr auto never = std::chrono::milliseconds::max();
inline constexpr auto patience = 60s;

/// Options under which no timer fires unless a test sets it, however slow the machine.
inline sr::Options timeless() {
    return {.read_wait = never,
            .timeout = patience,
            .mark_ttl = 1h,
            .second_delete_after = never,
            .lease_ttl = 1h,
            .cache_timeout = never};
}

inline sr::Options timeless(const std::invocable<sr::Options&> auto& change) {
    sr::Options options = timeless();
    change(options);
    return options;
}

inline Row decrement(Row stock) {
    return stock.value() - 1;
}

/// The code of the `sr::Error` that `action` throws.
inline boost::system::error_code error_of(const std::invocable auto& action) {
    try {
        action();
    } catch (const sr::Error& error) {
        return error.code();
    }
    return {};
}

template <class Result>
boost::system::error_code error_of(std::future<Result>& future) {
    return error_of([&] { (void)future.get(); });
}

template <class Result>
[[nodiscard]] bool is_ready(const std::future<Result>& future) {
    return future.wait_for(0s) == std::future_status::ready;
}

/// A completion token that gives a future, which fails if the handler is called inline or twice.
struct Later {};
inline constexpr Later later;

inline thread_local bool initiating = false;

class EventLog {
public:
    void add(const sr::Event& event) {
        const std::lock_guard lock(mutex_);
        kinds_.push_back(event.kind);
    }

    [[nodiscard]] std::ptrdiff_t count(sr::EventKind kind) const {
        const std::lock_guard lock(mutex_);
        return std::ranges::count(kinds_, kind);
    }

private:
    mutable std::mutex mutex_;
    std::vector<sr::EventKind> kinds_;
};

/// A router on fakes, with key 1 at 10. At its end it checks that the router kept nothing.
template <class Cache>
class Rig {
public:
    using Router = sr::SerialRouter<long, Store, Cache>;

    explicit Rig(sr::Options options = timeless())
        : router(store, std::ref(cache), logged(options)) {}
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;

    ~Rig() {
        store.heal();
        if constexpr (!sr::InProcess<Cache>) {
            cache.heal();
        }
        const auto report = router.close();
        CHECK(router.stats().pending == 0);
        CHECK(router.stats().active_keys <= report.undelivered.size());
    }

    /// Waits until the router has accepted that many keys of unfinished calls.
    void await_pending(std::size_t count) {
        REQUIRE(eventually([&] { return router.stats().pending == count; }));
    }

    /// Waits for fills and deletes.
    void await_idle() {
        REQUIRE(eventually([&] { return router.stats().active_keys == 0; }));
    }

    /// Reads the key into the cache.
    void warm(long key) {
        router.get(key);
        await_idle();
    }

    Store store{{1, 10}};
    Cache cache;
    EventLog events;
    Router router;

private:
    sr::Options& logged(sr::Options& options) {
        options.on_event = [this](const sr::Event& event) { events.add(event); };
        return options;
    }
};

} // namespace rig

template <class Result>
class boost::asio::async_result<rig::Later, void(std::exception_ptr, Result)> {
public:
    using return_type = std::future<Result>;

    template <class Initiation, class... Args>
    static return_type initiate(Initiation initiation, rig::Later /*token*/, Args&&... args) {
        Handler handler;
        return_type future = handler.promise.get_future();
        rig::initiating = true;
        std::move(initiation)(std::move(handler), std::forward<Args>(args)...);
        rig::initiating = false;
        return future;
    }

private:
    struct Handler {
        void operator()(std::exception_ptr error, Result result) {
            if (rig::initiating) {
                error = std::make_exception_ptr(std::logic_error("the handler ran inline"));
            }
            error ? promise.set_exception(std::move(error)) : promise.set_value(std::move(result));
        }

        std::promise<Result> promise;
    };
};
