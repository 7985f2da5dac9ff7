#include "fixtures.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstddef>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

namespace memory_test {
namespace {

using namespace std::chrono_literals;

/// A key whose hash has only `hashes` different values.
struct ClashingKey {
    int id;
    std::size_t hashes;

    friend bool operator==(const ClashingKey&, const ClashingKey&) = default;
    friend std::size_t hash_value(const ClashingKey& key) {
        return static_cast<std::size_t>(key.id) % key.hashes;
    }
};

TEST_CASE("MemoryCache tells a row from no row and from a miss") {
    sr::MemoryCache<std::string, std::string> cache{10'000};

    cache.set("ada", {"Ada Lovelace"}, 10min);
    cache.set("bob", {std::nullopt}, 10min); // The store has no such row.

    CHECK(cache.get("ada")->value == "Ada Lovelace");
    CHECK(cache.get("bob")->value == std::nullopt);
    CHECK(cache.get("eve") == std::nullopt); // A miss.
}

TEST_CASE("Below its bound MemoryCache behaves as a map, however keys clash") {
    const auto hashes = GENERATE(as<std::size_t>{}, 1, 7, 1'000'000);
    CAPTURE(hashes);
    constexpr int key_count = 400;
    sr::MemoryCache<ClashingKey, int> cache{key_count};
    std::map<int, int> model;
    std::mt19937 random{1};

    for (int step = 0; step < 10'000; ++step) {
        const ClashingKey key{static_cast<int>(random() % key_count), hashes};
        if (const auto dice = random() % 2'000; dice == 0) {
            cache.clear();
            model.clear();
        } else if (dice < 1'000) {
            cache.set(key, {step}, never);
            model[key.id] = step;
        } else if (dice < 1'300) {
            cache.erase(key);
            model.erase(key.id);
        }
        const auto entry = cache.get(key);
        REQUIRE((entry ? *entry->value : -1) == (model.contains(key.id) ? model[key.id] : -1));
        REQUIRE(cache.size() == model.size());
    }
}

TEST_CASE("MemoryCache holds exactly its bound") {
    const auto bound = GENERATE(1, 2, 25, 26, 51, 1'000);
    Numbers cache{static_cast<std::size_t>(bound)};

    fill(cache, 0, bound);
    CHECK(count_cached(cache, 0, bound) == bound);

    fill(cache, bound, 5'000);
    CHECK(count_cached(cache, 0, 5'000) == bound);
    CHECK(cached(cache, 4'999) == 4'999);
    CHECK(cache.size() == static_cast<std::size_t>(bound));
    CHECK(cache.weight() == cache.size());
}

TEST_CASE("A default MemoryCache is bounded") {
    Numbers cache;
    fill(cache, 0, Numbers::default_max_entries + 10);
    CHECK(cache.size() == Numbers::default_max_entries);
}

TEST_CASE("A weighed MemoryCache counts what its weigher says") {
    const auto bytes = [](const std::string& key, const sr::Entry<std::string>& entry) {
        return 128 + key.size() + (entry.value ? entry.value->size() : 0);
    };
    sr::MemoryCache<std::string, std::string> cache{64UL * 1024 * 1024, bytes};

    cache.set("ada", {"Ada Lovelace"}, never);
    CHECK(cache.weight() == 143);
    cache.set("ada", {std::nullopt}, never);
    CHECK(cache.weight() == 131);
    cache.erase("ada");
    CHECK(cache.weight() == 0);
}

TEST_CASE("A weighed MemoryCache stays within its bound") {
    Numbers cache{1'000, [](std::int64_t, const sr::Entry<std::int64_t>& entry) {
                      return static_cast<std::size_t>(entry.value.value());
                  }};

    SECTION("with any mix of weights") {
        std::mt19937 random{2};
        for (int step = 0; step < 5'000; ++step) {
            const auto key = static_cast<std::int64_t>(random() % 500);
            const auto weight = static_cast<std::int64_t>(random() % (step % 99 == 0 ? 1'001 : 9));
            cache.set(key, {weight}, never);
            REQUIRE(cached(cache, key) == weight);
            REQUIRE(cache.weight() <= 1'000);
        }
    }
    SECTION("when entries weigh nothing") {
        for (std::int64_t key = 0; key < 2'000; ++key) {
            cache.set(key, {0}, never);
        }
        CHECK(cache.size() == 1'000);
    }
    SECTION("an entry heavier than the bound removes only the one that it replaces") {
        fill(cache, 1, 3);
        cache.set(1, {1'001}, never);
        CHECK_FALSE(cache.get(1));
        CHECK(cached(cache, 2) == 2);
    }
    SECTION("so does a weigher that throws") {
        fill(cache, 1, 3);
        CHECK_THROWS_AS(cache.set(1, {std::nullopt}, never), std::bad_optional_access);
        CHECK_FALSE(cache.get(1));
        CHECK(cached(cache, 2) == 2);
    }
}

TEST_CASE("MemoryCache refuses a senseless limit") {
    const auto one = [](std::int64_t, const sr::Entry<std::int64_t>&) { return std::size_t{1}; };
    constexpr auto negative = static_cast<std::size_t>(-5);

    CHECK_THROWS_WITH(Numbers{0}, "MemoryCache: max_entries must be from 1 to 1000000000, not 0");
    CHECK_THROWS_AS(Numbers{negative}, std::invalid_argument);
    CHECK_THROWS_AS(Numbers(0, one), std::invalid_argument);
    CHECK_THROWS_AS(Numbers(negative, one), std::invalid_argument);
    CHECK_THROWS_AS(Numbers(10, nullptr), std::invalid_argument);
}

TEST_CASE("Moving a MemoryCache takes its entries and its bound along") {
    Numbers first{3};
    fill(first, 0, 3);
    Numbers second{std::move(first)};
    first = std::move(second);

    CHECK(count_cached(first, 0, 3) == 3);
    fill(first, 3, 10);
    CHECK(first.size() == 3);
}

} // namespace
} // namespace memory_test
