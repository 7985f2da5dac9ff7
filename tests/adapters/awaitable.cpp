#include "support/rig.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>

namespace rig {

namespace {

asio::awaitable<void> pause(std::chrono::milliseconds duration) {
    asio::steady_timer timer(co_await asio::this_coro::executor, duration);
    co_await timer.async_wait(asio::use_awaitable);
}

struct AwaitableStore {
    using value_type = int;
    static constexpr bool thread_safe = true;

    asio::awaitable<Row> load(const long& key) {
        co_await pause(latency);
        co_return rows.load(key);
    }

    asio::awaitable<void> modify(const long& key, const sr::Modifier<int>& change) {
        co_await pause(latency);
        rows.modify(key, change);
    }

    void attach(const sr::AdapterContext& /*context*/) const { ++*attached; }
    void detach() const noexcept { --*attached; }

    Store rows{{1, 10}};
    std::chrono::milliseconds latency = 1ms;
    std::shared_ptr<std::atomic<int>> attached = std::make_shared<std::atomic<int>>();
};

/// One member blocks and the others are awaitable.
struct MixedCache {
    static constexpr bool thread_safe = true;

    asio::awaitable<std::optional<sr::Entry<int>>> get(const long& key) {
        co_await pause(0ms);
        co_return entries.get(key);
    }

    asio::awaitable<void> erase(const long& key) {
        entries.erase(key);
        co_return;
    }

    void set(const long& key, const sr::Entry<int>& entry, std::chrono::milliseconds ttl) {
        entries.set(key, entry, ttl);
    }

    Plain entries;
};

using AwaitingRouter = sr::SerialRouter<long, AwaitableStore, MixedCache>;

asio::awaitable<int> double_stock(AwaitableStore& store) {
    const sr::Modifier<int> twice = [](Row stock) { return 2 * stock.value(); };
    co_await store.modify(1, twice);
    co_return 42;
}

} // namespace

TEST_CASE("awaitable adapters serve blocking calls on the router's own threads", "[adapters]") {
    AwaitableStore store;
    {
        AwaitingRouter router(store, MixedCache{}, timeless());
        CHECK(*store.attached == 1);
        CHECK(router.update(1, &decrement).value == 9);
        CHECK(router.write(1, &double_stock).value == 42);
        CHECK(router.get(1) == 18);
        CHECK(router.get(1) == 18);
        CHECK(store.rows.calls(Op::load) == 1);
        store.rows.fail_before(Op::load);
        CHECK_THROWS_AS(router.get(2), sr::testing::InjectedFailure);
    }
    CHECK(*store.attached == 0);
}

TEST_CASE("on the caller's executor, run returns when the calls have finished", "[adapters]") {
    asio::io_context io;
    AwaitingRouter router(io.get_executor(), AwaitableStore{}, MixedCache{}, timeless());
    const auto on_executor = [&] { return io.get_executor().running_in_this_thread(); };
    auto awaited = router.async_update(1, [&](Row) { return on_executor() ? 1 : 0; }, later);
    auto blocking = router.async_write(2, [&](AwaitableStore&) { return on_executor(); }, later);
    auto closed = router.async_close(later);
    io.run();
    REQUIRE(is_ready(closed));
    CHECK(awaited.get().value == 1);
    CHECK_FALSE(blocking.get().value);
}

TEST_CASE("a router whose executor has stopped for good neither hangs nor leaks", "[adapters]") {
    const AwaitableStore store{.latency = 1h};
    const auto owned_by_handler = std::make_shared<int>();
    {
        asio::io_context io;
        AwaitingRouter router(io.get_executor(), store, MixedCache{}, timeless());
        router.async_put(1, 9, [owned_by_handler](const std::exception_ptr&, auto) { FAIL(); });
        while (router.stats().write_groups == 0) {
            io.run_one_for(1ms);
        }
        router.async_get(2, [owned_by_handler](const std::exception_ptr&, auto) { FAIL(); });
        io.poll_one();
        io.stop();
    }
    CHECK(owned_by_handler.use_count() == 1);
    CHECK(*store.attached == 0);
    CHECK(store.attached.use_count() == 1);
}

TEST_CASE("a write that never reached the caller's executor has not run", "[adapters]") {
    const AwaitableStore store;
    asio::io_context io;
    const auto options = timeless([](sr::Options& o) { o.timeout = 10ms; });
    sr::SerialRouter<long, AwaitableStore, Memory> router(io.get_executor(), store, Memory{},
                                                          options);
    CHECK(error_of([&] { router.update(1, &decrement); }) == sr::errc::timed_out);
    io.run();
    CHECK(store.rows.writes().empty());
}

} // namespace rig
