#include "support/rig.hpp"

#include <string>

namespace rig {

static_assert(!std::constructible_from<sr::KeyList<long>, std::string>);
static_assert(!std::constructible_from<sr::KeyList<long>, decltype("42")>);
static_assert(std::convertible_to<decltype("42"), sr::KeyList<std::string>>);

TEST_CASE("past a bound a call is refused at once, and no accepted write is lost", "[bounds]") {
    Rig<Memory> rig(timeless([](sr::Options& o) {
        o.max_pending = 8;
        o.max_pending_per_key = 5;
    }));
    const auto hold = rig.store.hold_before(Op::write, {.times = always});
    std::vector<std::future<sr::WriteResult<Row>>> accepted(5);
    std::ranges::generate(accepted, [&] { return rig.router.async_update(1, &decrement, later); });
    CHECK(error_of([&] { rig.router.put(1, 0); }) == sr::errc::overloaded);
    CHECK_THROWS_WITH(rig.router.put(1, 0), ContainsSubstring("max_pending_per_key (5)"));
    CHECK(rig.router.get(2) == std::nullopt);
    CHECK_THROWS_WITH(rig.router.get_many({3, 4, 5, 6}), ContainsSubstring("max_pending (8)"));
    CHECK(rig.router.stats().overloaded == 3);
    hold.release();
    std::ranges::for_each(accepted, [](auto& update) { update.get(); });
    CHECK(rig.router.get(1) == 5);
}

TEST_CASE("no more than `workers` store calls run at once", "[bounds]") {
    Rig<Memory> rig(timeless([](sr::Options& o) { o.workers = 3; }));
    const auto hold = rig.store.hold_before(Op::any, {.times = always});
    for (long key = 0; key < 20; ++key) {
        (void)rig.router.async_put(key, 1, later);
        (void)rig.router.async_get(key + 100, later);
    }
    hold.wait(3);
    rig.await_pending(40);
    hold.release();
    rig.await_idle();
    CHECK(rig.store.peak_concurrency() == 3);
}

TEST_CASE("a senseless option is refused by name", "[bounds]") {
    const auto refuses = [](const std::string& name, const sr::Options& options) {
        CHECK_THROWS_AS(Rig<Memory>::Router(Store{}, Memory{}, options), std::invalid_argument);
        CHECK_THROWS_WITH(Rig<Memory>::Router(Store{}, Memory{}, options),
                          ContainsSubstring("Options::" + name + " must"));
    };
    refuses("read_wait", {.read_wait = -1ms});
    refuses("timeout", {.timeout = 0ms});
    refuses("ttl", {.ttl = 0ms});
    refuses("absent_ttl", {.absent_ttl = -1ms});
    refuses("mark_ttl", {.mark_ttl = never});
    refuses("second_delete_after", {.second_delete_after = -1ms});
    refuses("workers", {.workers = 0});
    refuses("workers", {.workers = static_cast<std::size_t>(-1)});
    refuses("max_pending", {.max_pending = 0});
    refuses("max_pending_per_key", {.max_pending_per_key = 0});
    refuses("direct_readers", {.direct_readers = 0});
    refuses("max_batch", {.max_batch = 0});
    refuses("lease_ttl", {.lease_ttl = 0ms});
    refuses("cache_timeout", {.cache_timeout = 0ms});
    refuses("max_backlog", {.max_backlog = 0});
    refuses("hot_keys", {.hot_keys = 101});
}

TEST_CASE("max() means never for every duration that may be", "[bounds]") {
    Rig<Plain> rig({.read_wait = never,
                    .timeout = never,
                    .ttl = never,
                    .absent_ttl = never,
                    .second_delete_after = never,
                    .cache_timeout = never});
    rig.router.put(1, 9, std::chrono::hours::max());
    CHECK(rig.router.get(1, never) == 9);
    rig.await_idle();
    rig.cache.advance(24h * 365);
    CHECK(rig.router.get(1, std::chrono::steady_clock::time_point::max()) == 9);
    CHECK(rig.router.stats().hits == 1);
}

} // namespace rig
