#include "support/rig.hpp"

namespace rig {

TEMPLATE_TEST_CASE("a write that cannot be marked leaves the store untouched", "[faults]", Plain,
                   Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    const auto outage = rig.cache.cut();
    CHECK(error_of([&] { rig.router.put(1, 9); }) == sr::errc::cache_unavailable);
    CHECK_THROWS_WITH(rig.router.put(1, 9), ContainsSubstring("injected failure"));
    CHECK(rig.store.calls(Op::write) == 0);
    CHECK(rig.router.get(1) == 10);
    outage.release();
    rig.router.put(1, 8);
    CHECK(rig.router.get(1) == 8);
}

TEMPLATE_TEST_CASE("write_anyway commits, and the delete follows", "[faults]", Plain, Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    rig.router.set_on_cache_down(sr::OnCacheDown::write_anyway);
    for (const Op op : {Op::mark, Op::unmark, Op::erase}) {
        rig.cache.fail_before(op, {.times = always});
    }
    CHECK(rig.router.put(1, 9).invalidation_pending);
    CHECK(rig.cache.peek(1) == sr::Entry<int>{10});
    CHECK(rig.router.get(1) == 9);
    CHECK(rig.router.stats().backlog == 1);
    rig.cache.heal();
    rig.await_idle();
    CHECK_FALSE(rig.cache.peek(1));
}

TEST_CASE("a failed unmark is retried before the write returns", "[faults]") {
    Rig<Shared> rig;
    rig.cache.fail_before(Op::unmark, {.times = 3});
    CHECK_FALSE(rig.router.put(1, 9).invalidation_pending);
    CHECK(rig.cache.calls(Op::unmark) == 4);
    CHECK(rig.events.count(sr::EventKind::cache_error) == 3);
}

TEST_CASE("at its deadline a committed write returns with invalidation_pending", "[faults]") {
    Rig<Shared> rig;
    auto guard = rig.router.begin_write(1);
    const auto outage = rig.cache.cut();
    rig.store.plant(1, 9);
    CHECK(guard.committed(20ms).invalidation_pending);
    CHECK(rig.router.invalidate(2, 1s).invalidation_pending);
    CHECK(rig.router.get(1) == 9);
    outage.release();
    rig.await_idle();
    CHECK(rig.cache.marks(1) == 0);
}

TEST_CASE("an unmark that lands late cannot remove a later mark", "[faults]") {
    Rig<Shared> rig;
    const auto echo = rig.cache.land_later(Op::unmark, {.times = always});
    rig.router.begin_write(1).rolled_back();
    echo.wait();
    auto guard = rig.router.begin_write(1);
    echo.release();
    CHECK(rig.cache.marks(1) == 1);
    guard.rolled_back();
}

TEST_CASE("a write waits for a set that is in flight", "[faults]") {
    Rig<Plain> rig;
    const auto hold = rig.cache.hold_before(Op::set);
    CHECK(rig.router.get(1) == 10);
    hold.wait();
    auto write = rig.router.async_put(1, 9, later);
    rig.await_pending(1);
    hold.release();
    write.get();
    rig.await_idle();
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("after a failed set the key is read from the store until an erase succeeds", "[faults]") {
    Rig<Plain> rig;
    const auto no_erase = rig.cache.fail_before(Op::erase, {.times = always});
    rig.cache.fail_after(Op::set);
    rig.router.get(1);
    no_erase.wait();
    rig.cache.plant(1, {666});
    CHECK(rig.router.get(1) == 10);
    no_erase.release();
    rig.await_idle();
    CHECK(rig.router.get(1) == 10);
}

TEST_CASE("reads stop asking a failing cache, and return to it unaided", "[faults]") {
    Rig<Shared> rig;
    const auto outage = rig.cache.cut();
    REQUIRE(
        eventually([&] { return rig.router.get(1) == 10 && !rig.router.stats().cache_in_use; }));
    outage.release();
    const auto frozen = rig.cache.hold_before(Op::get);
    REQUIRE(eventually([&] { return rig.router.get(1) == 10 && frozen.hits() > 0; }));
    CHECK(rig.router.get(1) == 10); // no read waits for the probe
    frozen.release();
    CHECK(eventually([&] { return rig.router.get(1) == 10 && rig.router.stats().hits > 0; }));
    CHECK(rig.events.count(sr::EventKind::cache_down) == 1);
    CHECK(rig.events.count(sr::EventKind::cache_up) == 1);
}

TEST_CASE("a frozen cache holds up no read for long, and mixes up no replies", "[faults]") {
    Rig<Plain> rig(timeless([](sr::Options& o) {
        o.read_wait = 5ms;
        o.cache_timeout = 10ms;
    }));
    rig.store.plant(2, 20);
    const auto frozen = rig.cache.hold_after(Op::any, {.times = always});
    CHECK(rig.router.get(1) == 10);
    REQUIRE(eventually([&] { return !rig.router.stats().cache_in_use; }));
    CHECK(rig.router.get(2) == 20);
}

TEST_CASE("a full backlog forgets keys, and reads then bypass the cache", "[faults]") {
    Rig<Plain> rig(timeless([](sr::Options& o) {
        o.on_cache_down = sr::OnCacheDown::write_anyway;
        o.max_backlog = 4;
    }));
    for (long key = 0; key < 20; ++key) {
        rig.cache.plant(key, {666});
    }
    const auto outage = rig.cache.fail_before(Op::erase, {.times = always});
    for (long key = 0; key < 20; ++key) {
        rig.router.put(key, 1);
    }
    CHECK(eventually([&] { return rig.router.stats().backlog <= 4; }));
    outage.release();
    rig.await_idle();
    for (long key = 0; key < 20; ++key) {
        CHECK(rig.router.get(key) == 1);
    }
    CHECK(rig.events.count(sr::EventKind::backlog_overflow) == 1);
    CHECK(rig.router.close().forgotten == 16);
}

TEST_CASE("the backlog is bounded while every cache call hangs", "[faults]") {
    Rig<Plain> rig(timeless([](sr::Options& o) {
        o.workers = 1;
        o.read_wait = 1ms;
        o.max_backlog = 4;
    }));
    const auto frozen = rig.cache.hold_before(Op::any, {.times = always});
    for (long key = 100; key < 150; ++key) {
        CHECK(rig.router.refresh(key) == std::nullopt);
    }
    CHECK(rig.router.stats().active_keys <= 5);
}

TEST_CASE("a forgotten write in doubt is safe even if the cache loses its mark", "[faults]") {
    Rig<Shared> rig(timeless([](sr::Options& o) { o.max_backlog = 1; }));
    (void)rig.router.begin_write({1, 2});
    REQUIRE(eventually([&] { return rig.router.stats().active_keys == 1; }));
    rig.cache.flush();
    rig.router.get_many({1, 2});
    REQUIRE(eventually([&] { return rig.router.stats().active_keys == 1; }));
    rig.store.plant(1, 9);
    rig.store.plant(2, 9);
    CHECK(rig.router.get_many({1, 2}) == std::vector<Row>{9, 9});
}

} // namespace rig
