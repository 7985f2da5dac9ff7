#include "fixtures.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <thread>

namespace memory_test {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

TEST_CASE("No get finds an entry once its ttl has passed, even by less than a timer tick") {
    Numbers cache;
    for (int round = 0; round < 30; ++round) {
        const milliseconds ttl{1 + (round % 5)};
        cache.set(1, {1}, ttl);
        const auto expired = steady_clock::now() + ttl;
        while (steady_clock::now() < expired) {
        }
        REQUIRE_FALSE(cache.get(1));
    }
}

TEST_CASE("An entry with a short ttl is found until then") {
    Numbers cache;
    const auto start = steady_clock::now();
    cache.set(1, {1}, 30ms);
    while (cache.get(1) && steady_clock::now() < start + 1min) {
    }
    CHECK(steady_clock::now() - start >= 30ms);
}

TEST_CASE("A ttl too long for the clock never ends") {
    const auto ttl = GENERATE(never, never - 1ms, never / 1'000, never / 1'000'000);
    Numbers cache;
    cache.set(1, {1}, ttl);
    cache.remove_expired();
    CHECK(cached(cache, 1) == 1);

    cache.clear();
    CHECK_FALSE(cache.get(1));
}

TEST_CASE("A ttl that is not positive leaves no entry") {
    const auto ttl = GENERATE(0ms, -1ms, milliseconds::min());
    Numbers cache;
    cache.set(1, {1}, never);
    cache.set(1, {2}, ttl);
    CHECK_FALSE(cache.get(1));
    CHECK(cache.size() == 0);
}

TEST_CASE("A set replaces the ttl too") {
    Numbers cache;
    cache.set(1, {1}, 1ms);
    cache.set(1, {1}, never);
    cache.set(2, {2}, never);
    cache.set(2, {2}, 1ms);
    std::this_thread::sleep_for(2ms);
    CHECK(cache.get(1));
    CHECK_FALSE(cache.get(2));
}

TEST_CASE("Expired entries are freed without being asked for") {
    Probe::Hooks hooks;
    Probes cache;
    for (std::int64_t key = 0; key < 1'000; ++key) {
        cache.set(key, probe_entry(hooks, key), key == 0 ? never : 20ms);
    }
    std::this_thread::sleep_for(21ms);

    SECTION("by sets of another key") {
        for (int step = 0; step < 1'000; ++step) {
            cache.set(0, probe_entry(hooks, 0), never);
        }
        CHECK(hooks.alive <= 32);
    }
    SECTION("by remove_expired") {
        cache.remove_expired();
        CHECK(hooks.alive == 1);
    }
    CHECK(cache.size() == 1);
    CHECK(cached(cache, 0) == 0);
}

} // namespace
} // namespace memory_test
