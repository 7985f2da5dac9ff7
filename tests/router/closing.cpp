#include "support/rig.hpp"

namespace rig {

TEMPLATE_TEST_CASE("close finishes what was accepted and refuses the rest", "[close]", Memory,
                   Shared) {
    Rig<TestType> rig;
    rig.warm(2);
    const auto hold = rig.store.hold_before(Op::write);
    auto running = rig.router.async_put(1, 9, later);
    auto queued = rig.router.async_update(1, &decrement, later);
    auto read = rig.router.async_get(1, later);
    auto closed = rig.router.async_close(later);
    CHECK(error_of([&] { rig.router.put(1, 0); }) == sr::errc::closed);
    CHECK(error_of([&] { rig.router.get(2); }) == sr::errc::closed);
    CHECK_FALSE(is_ready(closed));
    hold.release();
    CHECK(closed.get().undelivered.empty());
    CHECK(queued.get().value == 8);
    CHECK(read.get() == 8);
}

TEST_CASE("at close's deadline each call learns whether it may have run", "[close]") {
    Rig<Shared> rig;
    const auto hold = rig.store.hold_before(Op::write);
    auto running = rig.router.async_put(1, 9, later);
    hold.wait();
    auto queued = rig.router.async_put(1, 8, later);
    CHECK(rig.router.close(5ms).undelivered == std::vector<long>{1});
    CHECK(error_of(running) == sr::errc::outcome_unknown);
    CHECK(error_of(queued) == sr::errc::closed);
    hold.release();
    CHECK(rig.router.close().undelivered.empty());
    CHECK(rig.store.writes() == std::vector<Store::Write>{{1, 9}});
    CHECK(rig.cache.marks(1) == 0);
}

TEST_CASE("close reports the deletes that it could not deliver", "[close]") {
    Rig<Plain> rig(
        timeless([](sr::Options& o) { o.on_cache_down = sr::OnCacheDown::write_anyway; }));
    const auto outage = rig.cache.cut();
    rig.router.put(1, 9);
    SECTION("with no deadline, after one more try") {
        CHECK(rig.router.close().undelivered == std::vector<long>{1});
        CHECK(rig.events.count(sr::EventKind::undelivered_deletes) == 1);
    }
    SECTION("with a deadline, after retrying until then") {
        auto closed = rig.router.async_close(patience, later);
        outage.wait(outage.hits() + 3);
        outage.release();
        CHECK(closed.get().undelivered.empty());
    }
}

TEST_CASE("close sends a distant second delete early, and says so", "[close]") {
    Rig<Plain> rig(timeless([](sr::Options& o) { o.second_delete_after = 1h; }));
    rig.router.put(1, 9);
    CHECK(rig.router.close().undelivered == std::vector<long>{1});
    CHECK(rig.cache.calls(Op::erase) == 3);
}

TEST_CASE("close with a deadline waits for an open guard", "[close]") {
    Rig<Shared> rig;
    auto guard = rig.router.begin_write(1);
    auto closed = rig.router.async_close(patience, later);
    CHECK_FALSE(guard.committed().invalidation_pending);
    CHECK(closed.get().undelivered.empty());
}

TEST_CASE("the destructor runs every accepted write and its handler", "[close]") {
    const Store store{{1, 1000}};
    std::vector<std::future<sr::WriteResult<Row>>> updates(1000);
    {
        Rig<Memory>::Router router(store, Memory{}, timeless());
        std::ranges::generate(updates, [&] { return router.async_update(1, &decrement, later); });
    }
    CHECK(std::ranges::all_of(updates, [](const auto& update) { return is_ready(update); }));
    CHECK(store.peek(1) == 0);
}

TEST_CASE("one close's deadline does not end another close", "[close]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_before(Op::write);
    (void)rig.router.async_put(1, 9, later);
    hold.wait();
    auto patient = rig.router.async_close(later);
    rig.router.async_close(5ms, later).get();
    CHECK(error_of([&] { rig.router.async_get(1, later).get(); }) == sr::errc::closed);
    CHECK_FALSE(is_ready(patient));
    hold.release();
    CHECK(patient.get().undelivered.empty());
}

} // namespace rig
