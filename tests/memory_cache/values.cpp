#include "fixtures.hpp"

#include <catch2/catch_test_macros.hpp>

#include <stdexcept>

namespace memory_test {
namespace {

void refuse(std::int64_t /*id*/) {
    throw std::runtime_error{"refused"};
}

TEST_CASE("A set that throws leaves its key with no entry") {
    Probe::Hooks hooks;
    Probes cache;
    cache.set(1, probe_entry(hooks, 1), never);
    cache.set(2, probe_entry(hooks, 2), never);

    SECTION("in the copy") {
        hooks.on_copy = refuse;
    }
    SECTION("in the move") {
        hooks.on_move = refuse;
    }
    CHECK_THROWS_AS(cache.set(1, probe_entry(hooks, 9), never), std::runtime_error);
    hooks.on_copy = hooks.on_move = [](std::int64_t) {};

    CHECK_FALSE(cache.get(1));
    CHECK(cached(cache, 2) == 2);
    CHECK(cache.size() == 1);
}

TEST_CASE("A get that throws keeps the entry, and does not keep it from being freed") {
    Probe::Hooks hooks;
    Probes cache;
    cache.set(1, probe_entry(hooks, 1), never);

    hooks.on_copy = refuse;
    CHECK_THROWS_AS(cache.get(1), std::runtime_error);
    CHECK(cache.size() == 1);

    cache.clear();
    CHECK(hooks.alive == 0);
}

TEST_CASE("An entry that cannot be moved when the table grows is evicted alone") {
    Probe::Hooks hooks;
    Probes cache{500};
    cache.set(0, probe_entry(hooks, 0), never);
    hooks.on_move = [](std::int64_t id) {
        if (id == 0) {
            refuse(id);
        }
    };
    for (std::int64_t key = 1; key < 200; ++key) {
        cache.set(key, probe_entry(hooks, key), never);
    }
    CHECK_FALSE(cache.get(0));
    CHECK(count_cached(cache, 1, 200) == 199);
    CHECK(cache.size() == 199);
    CHECK(hooks.alive == 199);
}

TEST_CASE("Every value is destroyed, and few outlive their entries") {
    Probe::Hooks hooks;
    {
        Probes cache{1'000};
        for (std::int64_t step = 0; step < 5'000; ++step) {
            cache.set(step * step % 3'001, probe_entry(hooks, step), never);
            cache.erase(step / 3);
            REQUIRE(hooks.alive < static_cast<std::int64_t>(cache.size()) + 32);
        }
    }
    CHECK(hooks.alive == 0);
}

TEST_CASE("A heavy value does not outlive its entry") {
    Probe::Hooks hooks;
    Probes cache{1'000, [](std::int64_t, const sr::Entry<Probe>&) { return std::size_t{200}; }};
    cache.set(1, probe_entry(hooks, 1), never);
    cache.erase(1);
    CHECK(hooks.alive == 0);
}

} // namespace
} // namespace memory_test
