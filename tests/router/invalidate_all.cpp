#include "support/rig.hpp"

namespace rig {

TEMPLATE_TEST_CASE("invalidate_all drops every entry, and the fill of a running load", "[clear]",
                   Memory, Plain, Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    const auto hold = rig.store.hold_after(Op::load);
    auto early = rig.router.async_get(2, later);
    hold.wait();
    rig.store.plant(1, 11);
    rig.store.plant(2, 22);
    CHECK_FALSE(rig.router.invalidate_all().invalidation_pending);
    hold.release();
    early.get();
    rig.await_idle();
    CHECK(rig.router.get_many({1, 2}) == std::vector<Row>{11, 22});
    CHECK(rig.router.stats().cache_in_use);
}

TEST_CASE("invalidate_all waits for a set that is in flight", "[clear]") {
    Rig<Plain> rig;
    const auto hold = rig.cache.hold_before(Op::set);
    rig.router.get(1);
    hold.wait();
    rig.store.plant(1, 9);
    auto cleared = rig.router.async_invalidate_all(later);
    CHECK(rig.router.get(1) == 9);
    hold.release();
    cleared.get();
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("until a failed clear succeeds, reads bypass the cache", "[clear]") {
    Rig<Shared> rig(
        timeless([](sr::Options& o) { o.on_cache_down = sr::OnCacheDown::write_anyway; }));
    rig.warm(1);
    rig.store.plant(1, 9);
    const auto outage = rig.cache.fail_before(Op::erase, {.times = always});
    CHECK(rig.router.invalidate_all().invalidation_pending);
    CHECK(rig.router.get(1) == 9);
    SECTION("it is retried") {
        outage.release();
        CHECK(eventually([&] { return rig.router.stats().cache_in_use; }));
        CHECK_FALSE(rig.cache.peek(1));
    }
    SECTION("close tries it once more, without waiting for its turn") {
        outage.release();
        CHECK_FALSE(rig.router.close().clear_undelivered);
        CHECK_FALSE(rig.cache.peek(1));
    }
    SECTION("close reports it") {
        CHECK(rig.router.close().clear_undelivered);
    }
}

} // namespace rig
