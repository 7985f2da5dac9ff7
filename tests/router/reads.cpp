#include "support/rig.hpp"

#include <array>

namespace rig {

TEMPLATE_TEST_CASE("a row and its absence are each loaded once", "[reads]", Memory, Plain, Shared) {
    Rig<TestType> rig;
    for (int i = 0; i < 100; ++i) {
        REQUIRE(rig.router.get(1) == 10);
        REQUIRE(rig.router.get(2) == std::nullopt);
    }
    CHECK(rig.store.calls(Op::load) == 2);
    CHECK(rig.router.stats().hits + rig.router.stats().misses == 200);

    rig.router.put(2, 5);
    CHECK(rig.router.get(2) == 5);
}

TEMPLATE_TEST_CASE("readers that arrive during a load share it", "[reads]", Memory, Plain, Shared) {
    Rig<TestType> rig;
    const auto hold = rig.store.hold_after(Op::load);
    std::vector<std::future<Row>> reads(200);
    reads[0] = rig.router.async_get(1, later);
    hold.wait();
    std::generate(reads.begin() + 1, reads.end(), [&] { return rig.router.async_get(1, later); });
    rig.await_pending(200);
    hold.release();
    for (auto& read : reads) {
        REQUIRE(read.get() == 10);
    }
    CHECK(rig.store.calls(Op::load) == 1);
    CHECK(rig.router.stats().shared_loads == 199);
}

TEMPLATE_TEST_CASE("a load that a write overtook reaches no later read", "[reads]", Memory, Plain,
                   Shared) {
    Rig<TestType> rig;
    const auto hold = rig.store.hold_after(Op::load);
    auto first = rig.router.async_get(1, later);
    hold.wait();
    rig.router.put(1, 9);
    auto second = rig.router.async_get(1, later);
    rig.await_pending(2);
    hold.release();
    CHECK(first.get() == 10);
    CHECK(second.get() == 9);
    CHECK(rig.router.get(1) == 9);
}

TEMPLATE_TEST_CASE("a read sees the writes submitted before it", "[reads]", Memory, Plain, Shared) {
    Rig<TestType> rig;
    for (int value = 0; value < 200; ++value) {
        auto write = rig.router.async_put(1, value, later);
        REQUIRE(rig.router.get(1) == value);
        write.get();
        REQUIRE(rig.router.get(1) == value);
    }
}

TEMPLATE_TEST_CASE("get_many keeps order and loads its misses together", "[reads]", Memory, Plain,
                   Shared) {
    Rig<TestType> rig;
    rig.store.plant(2, 20);
    rig.store.plant(4, 40);
    rig.warm(1);
    CHECK(rig.router.get_many({4, 1, 3, 2, 4}) == std::vector<Row>{40, 10, std::nullopt, 20, 40});
    CHECK(rig.store.batch_sizes(Op::load) == std::vector<std::size_t>{1, 3});
    CHECK(rig.router.async_get_many(std::array{2L, 1L}, later).get() == std::vector<Row>{20, 10});
    CHECK(rig.router.get_many({}).empty());
}

TEMPLATE_TEST_CASE("refresh never shares an earlier load", "[reads]", Memory, Plain, Shared) {
    Rig<TestType> rig;
    const auto hold = rig.store.hold_after(Op::load);
    auto first = rig.router.async_get(1, later);
    hold.wait();
    rig.store.plant(1, 9);
    auto refreshed = rig.router.async_refresh(1, later);
    rig.await_pending(2);
    hold.release();
    CHECK(refreshed.get() == 9);
    CHECK(rig.router.get(1) == 9);
    CHECK(rig.store.calls(Op::load) == 2);

    rig.store.plant(1, 8);
    CHECK(rig.router.refresh(1) == 8);
    rig.store.plant(1, 7);
    CHECK_FALSE(rig.router.invalidate(1).invalidation_pending);
    CHECK(rig.router.get(1) == 7);
}

TEST_CASE("waiting keys share a load, and a bad row fails only its own readers", "[reads]") {
    Rig<Memory> rig(timeless([](sr::Options& o) {
        o.workers = 1;
        o.max_batch = 8;
    }));
    const auto hold = rig.store.hold_before(Op::load);
    (void)rig.router.async_get(1, later);
    hold.wait();
    rig.store.fail_before(Op::load, {.key = 103, .times = always});
    std::vector<std::future<Row>> reads;
    for (int key = 100; key < 116; ++key) {
        rig.store.plant(key, key);
        reads.push_back(rig.router.async_get(key, later));
    }
    rig.await_pending(17);
    hold.release();
    for (int key = 100; auto& read : reads) {
        if (key == 103) {
            CHECK_THROWS_AS(read.get(), sr::testing::InjectedFailure);
        } else {
            CHECK(read.get() == key);
        }
        ++key;
    }
    CHECK(std::ranges::count(rig.store.batch_sizes(Op::load), 8U) == 2);
    CHECK_THROWS_AS(rig.router.get_many({1, 103, 200}), sr::testing::InjectedFailure);
}

TEST_CASE("a reader's deadline fails that reader alone", "[reads]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_after(Op::load);
    std::vector<std::future<Row>> others(20);
    auto hasty = rig.router.async_get(1, 10ms, later);
    std::ranges::generate(others, [&] { return rig.router.async_get(1, later); });
    CHECK(error_of(hasty) == sr::errc::timed_out);
    hold.release();
    for (auto& read : others) {
        CHECK(read.get() == 10);
    }
    CHECK(rig.store.calls(Op::load) == 1);
}

TEMPLATE_TEST_CASE("an overdue read goes to the store and fills nothing", "[reads]", Memory,
                   Shared) {
    Rig<TestType> rig(timeless([](sr::Options& o) {
        o.read_wait = 5ms;
        o.workers = 1;
    }));
    const auto hold = rig.store.hold_before(Op::write);
    auto write = rig.router.async_put(1, 9, later);
    hold.wait();
    CHECK(rig.router.get(1) == 10);
    CHECK(rig.router.get(2) == std::nullopt); // although the only worker is stuck
    CHECK(rig.router.stats().direct_reads == 2);
    hold.release();
    write.get();
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("direct reads are capped, and shared only by readers that came before them", "[reads]") {
    Rig<Memory> rig(timeless([](sr::Options& o) {
        o.read_wait = 1ms;
        o.workers = 1;
        o.direct_readers = 1;
    }));
    const auto stuck = rig.store.hold_before(Op::write);
    (void)rig.router.async_put(1, 7, later);
    stuck.wait();
    const auto hold = rig.store.hold_after(Op::load);
    auto first = rig.router.async_get(1, later);
    hold.wait();
    rig.store.plant(1, 9);
    auto rest = rig.router.async_get_many(std::vector<long>(50, 1), later);
    CHECK(error_of([&] { rig.router.get(2, 20ms); }) == sr::errc::timed_out);
    hold.release();
    CHECK(first.get() == 10);
    CHECK(rest.get() == std::vector<Row>(50, 9));
    CHECK(rig.router.stats().direct_reads == 2);
}

TEST_CASE("entries live up to their ttl, less a random tenth", "[reads]") {
    Rig<Plain> rig(timeless([](sr::Options& o) {
        o.ttl = 1000h;
        o.absent_ttl = 0ms;
    }));
    std::vector<long> keys;
    for (long key = 100; key < 300; ++key) {
        rig.store.plant(key, 1);
        keys.push_back(key);
    }
    rig.router.get_many(keys);
    rig.warm(2);
    CHECK_FALSE(rig.cache.peek(2));
    const auto cached = [&] {
        return std::ranges::count_if(keys,
                                     [&](long key) { return rig.cache.peek(key).has_value(); });
    };
    rig.cache.advance(899h);
    CHECK(cached() == 200);
    rig.cache.advance(51h);
    CHECK((cached() > 0 && cached() < 200));
    rig.cache.advance(50h);
    CHECK(cached() == 0);
}

TEMPLATE_TEST_CASE("bypass_cache sends reads to the store until it is unset", "[reads]", Memory,
                   Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    rig.store.plant(1, 9);
    rig.router.bypass_cache(true);
    CHECK(rig.router.get(1) == 9);
    rig.router.put(1, 8);
    rig.router.bypass_cache(false);
    CHECK(rig.router.get(1) == 8);
    CHECK(rig.router.get(1) == 8);
    CHECK(rig.store.calls(Op::load) == 3);
}

TEST_CASE("get_many asks a plain cache for its keys side by side", "[reads]") {
    Rig<Plain> rig;
    const auto hold = rig.cache.hold_before(Op::get, {.times = always});
    auto read = rig.router.async_get_many({1, 2, 3, 4}, later);
    hold.wait(4);
    hold.release();
    CHECK(read.get().at(0) == 10);
    CHECK(rig.store.batch_sizes(Op::load) == std::vector<std::size_t>{4});
}

TEMPLATE_TEST_CASE("a read neither shares nor waits for a lookup that was sent before it",
                   "[reads]", Plain, Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    const auto hold = rig.cache.hold_after(Op::get);
    auto early = rig.router.async_get(1, later);
    hold.wait();
    rig.store.plant(1, 9);
    rig.cache.plant(1, {9});
    CHECK(rig.router.get(1) == 9);
    hold.release();
    CHECK(early.get().has_value());
}

TEST_CASE("a miss that waits for one get_many is not handed on to the next", "[reads]") {
    Rig<Plain> rig;
    const auto first = rig.cache.hold_after(Op::get, {.key = 2});
    const auto second = rig.cache.hold_after(Op::get, {.key = 3});
    auto early = rig.router.async_get_many({1, 2}, later);
    REQUIRE(eventually([&] { return rig.router.stats().cache_latency.count == 1; }));
    (void)rig.router.async_get_many({1, 3}, later);
    rig.await_pending(4);
    first.release();
    CHECK(early.get() == std::vector<Row>{10, std::nullopt});
}

TEST_CASE("a hot key does not hold up the misses of a get_many", "[reads]") {
    Rig<Plain> rig;
    rig.warm(1);
    const auto first = rig.cache.hold_after(Op::get, {.key = 1});
    auto many = rig.router.async_get_many({1, 2}, later);
    first.wait();
    const auto second = rig.cache.hold_after(Op::get, {.key = 1});
    (void)rig.router.async_get(1, later);
    second.wait();
    first.release();
    CHECK(many.get() == std::vector<Row>{10, std::nullopt});
}

} // namespace rig
