#include "fixtures.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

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

TEST_CASE("Strings come back unchanged, in a slot or on the heap, as their lengths shift") {
    constexpr int key_count = 3'000;
    sr::MemoryCache<std::string, std::string> cache;
    std::vector<sr::Entry<std::string>> entries;
    std::mt19937 random{3};
    for (int key = 0; key < key_count; ++key) {
        // Each phase outnumbers those before it, so the room in a slot rises and falls.
        const unsigned usual = key < 100 ? 100U : key < 500 ? 5U : 250U;
        const auto length = key % 10 == 0 ? random() % 600 : usual + (random() % 10) - 5;
        std::string text(length, '\0');
        std::ranges::generate(text, [&random] { return static_cast<char>(random()); });
        entries.push_back({key % 17 == 0 ? std::nullopt : std::optional{text}});
        cache.set(std::to_string(key), sr::Entry<std::string>{entries.back()}, never);
    }
    for (std::size_t key = 0; key < entries.size(); ++key) {
        REQUIRE(cache.get(std::to_string(key)) == entries[key]);
    }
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
