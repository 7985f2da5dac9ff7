#include "support/rig.hpp"

namespace rig {

namespace {

/// A second router on a rig's store and cache, with links of its own.
struct Peer {
    explicit Peer(Rig<Shared>& rig, const sr::Options& options = timeless())
        : store(rig.store.connect()), cache(rig.cache.connect()), router(store, cache, options) {}

    Store store;
    Shared cache;
    Rig<Shared>::Router router;
};

} // namespace

TEST_CASE("a read that arrives after another router's write does not join an older load",
          "[shared]") {
    Rig<Shared> a;
    Peer b(a);
    const auto hold = a.store.hold_after(Op::load);
    auto first = a.router.async_get(1, later);
    hold.wait();
    b.router.put(1, 9);
    auto second = a.router.async_get(1, later);
    a.await_pending(2);
    hold.release();
    CHECK(first.get() == 10);
    CHECK(second.get() == 9);
    CHECK(b.router.get(1) == 9);
}

TEST_CASE("a read does not take a lookup or a fill that was sent before it", "[shared]") {
    Rig<Shared> a;
    Peer b(a);
    Op sent = Op::fill;
    SECTION("fill") {}
    SECTION("lookup") {
        a.warm(1);
        sent = Op::get;
    }
    const auto hold = a.cache.hold_after(sent);
    (void)a.router.async_get(1, later);
    hold.wait();
    b.router.put(1, 9);
    auto second = a.router.async_get(1, later);
    // It has a lookup of its own at once, but waits for a fill.
    sent == Op::get ? second.wait() : a.await_pending(1);
    hold.release();
    CHECK(second.get() == 9);
}

TEST_CASE("readers wait for another router's fill", "[shared]") {
    Rig<Shared> a;
    Peer b(a);
    const auto hold = a.store.hold_after(Op::load);
    (void)a.router.async_get(1, later);
    hold.wait();
    auto waiting = b.router.async_get_many(std::vector<long>(100, 1), later);
    REQUIRE(eventually([&] { return b.cache.calls(Op::lease) >= 2; }));
    hold.release();
    CHECK(waiting.get() == std::vector<Row>(100, 10));
    CHECK(b.store.calls(Op::load) == 0);
    CHECK(std::ranges::max(b.cache.batch_sizes(Op::lease)) == 1);
}

TEST_CASE("a lease is released when its load fails", "[shared]") {
    Rig<Shared> rig;
    rig.store.fail_before(Op::load);
    CHECK_THROWS(rig.router.get(1));
    rig.await_idle();
    CHECK_FALSE(rig.cache.leased(1));
    CHECK(rig.cache.calls(Op::release) == 1);
}

TEST_CASE("leases and marks are renewed while the store is slow", "[shared]") {
    const Store store{{1, 10}};
    Store link = store.connect();
    Shared cache([] { return std::chrono::steady_clock::time_point{}; }); // nothing expires
    Rig<Shared>::Router router(link, cache,
                               timeless([](sr::Options& o) { o.lease_ttl = o.mark_ttl = 6ms; }));

    const auto hold = link.hold_after(Op::load);
    (void)router.async_get(1, later);
    REQUIRE(eventually([&] { return cache.calls(Op::renew) >= 9; }));
    hold.release();
    CHECK(eventually([&] { return cache.peek(1).has_value(); }));

    auto guard = router.begin_write(1);
    CHECK(eventually([&] { return cache.calls(Op::mark) >= 9; }));
    CHECK(cache.marks(1) == 1);
    guard.rolled_back();
}

TEST_CASE("a write whose mark has lapsed rolls back", "[shared]") {
    Rig<Shared> rig(timeless([](sr::Options& o) { o.mark_ttl = 90ms; }));
    const auto outlast_mark = [&](Store::transaction_type& work) {
        rig.cache.cut();
        work.save(1, 9);
        std::this_thread::sleep_for(90ms);
    };
    CHECK_THROWS_AS(rig.router.write(1, outlast_mark), sr::Rejected);
    CHECK(rig.store.writes().empty());
}

TEST_CASE("leases are released when a batch fails after its readers have left", "[shared]") {
    Rig<Shared> rig(timeless([](sr::Options& o) { o.read_wait = 100ms; }));
    rig.store.fail_after(Op::load, {.times = always});
    const auto hold = rig.store.hold_before(Op::load);
    auto read = rig.router.async_get_many({1, 2}, later);
    CHECK_THROWS(read.get()); // from a direct read
    hold.release();
    rig.await_idle();
    CHECK_FALSE(rig.cache.leased(1));
}

} // namespace rig
