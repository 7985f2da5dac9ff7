#include "support/rig.hpp"

namespace rig {

TEMPLATE_TEST_CASE("nothing is cached while a guard is open", "[guards]", Memory, Plain, Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    rig.warm(2);
    auto guard = rig.router.begin_write(1);
    auto work = rig.store.begin();
    work.save(1, 9);
    work.save(2, 20);
    guard.add(2); // an id that the store generated
    CHECK(rig.router.get_many({1, 2}) == std::vector<Row>{10, std::nullopt});

    SECTION("committed") {
        rig.store.commit(work);
        CHECK(rig.router.get_many({1, 2}) == std::vector<Row>{9, 20});
        CHECK_FALSE(guard.committed().invalidation_pending);
        rig.await_idle();
        CHECK(rig.router.get_many({1, 2}) == std::vector<Row>{9, 20});
        CHECK_THROWS_AS(guard.committed(), std::logic_error);
    }
    SECTION("rolled back") {
        guard.rolled_back();
        rig.await_idle();
        CHECK(rig.router.get(1) == 10);
    }
    SECTION("dropped, with a commit that lands later") {
        guard = {};
        CHECK(rig.router.get(1) == 10);
        rig.store.commit(work);
        CHECK(rig.router.get(1) == 9);
        CHECK(rig.router.close().undelivered.size() == 2);
    }
}

TEST_CASE("a guard waits in no queue, and ending it leaves another's mark", "[guards]") {
    Rig<Shared> rig;
    const auto hold = rig.store.hold_before(Op::write);
    auto write = rig.router.async_put(1, 9, later);
    hold.wait();
    auto guard = rig.router.async_begin_write({1, 1}, later).get();
    guard.async_add(2, later).get();
    guard.async_committed(later).get();
    CHECK(rig.cache.marks(1) == 1);
    CHECK(rig.cache.marks(2) == 0);
    hold.release();
    write.get();
    CHECK(rig.cache.marks(1) == 0);
}

TEST_CASE("a guard that cannot mark a key keeps those it had", "[guards]") {
    Rig<Shared> rig;
    auto guard = rig.router.begin_write(1);
    rig.cache.fail_before(Op::mark, {.times = 2});
    CHECK(error_of([&] { guard.add(2); }) == sr::errc::cache_unavailable);
    CHECK(error_of([&] { (void)rig.router.begin_write(3); }) == sr::errc::cache_unavailable);
    CHECK(rig.cache.marks(1) == 1);
    guard.async_rolled_back(later).get();
    rig.await_idle();
    CHECK(rig.cache.marks(1) == 0);
}

TEST_CASE("a guard refuses a commit for as long as its mark cannot be renewed", "[guards]") {
    const auto may_commit = [](const sr::WriteGuard<long>& guard) {
        try {
            guard.check();
            return true;
        } catch (const sr::Rejected&) {
            return false;
        }
    };
    const sr::Options brief = timeless([](sr::Options& o) { o.mark_ttl = 60ms; });
    Rig<Plain> plain(brief);
    auto unmarked = plain.router.begin_write(1);
    Rig<Shared> rig(brief);
    auto guard = rig.router.begin_write(1);
    const auto outage = rig.cache.cut();
    CHECK(eventually([&] { return !may_commit(guard); }));
    CHECK(may_commit(unmarked));
    outage.release();
    CHECK(eventually([&] { return may_commit(guard); }));
    guard.rolled_back();
    unmarked.rolled_back();
}

TEST_CASE("a guard may outlive its router", "[guards]") {
    sr::WriteGuard<long> committed;
    sr::WriteGuard<long> dropped;
    {
        Rig<Shared> rig;
        committed = rig.router.begin_write(1);
        dropped = rig.router.begin_write(2);
    }
    CHECK(error_of([&] { committed.add(3); }) == sr::errc::closed);
    CHECK(committed.async_committed(later).get().invalidation_pending);
}

} // namespace rig
