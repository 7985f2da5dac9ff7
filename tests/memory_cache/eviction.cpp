#include "fixtures.hpp"
#include "hit_rate.hpp"
#include "lru.hpp"

#include "support/keys.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <vector>

namespace memory_test {
namespace {

constexpr std::size_t zipf_keys = 10'000;

std::vector<std::int64_t> zipf_reads(std::uint64_t seed) {
    return bench::KeySource{bench::Popularity::zipf, zipf_keys, seed}.stream(40'000);
}

TEST_CASE("On Zipf reads the hit rate is at least LRU's") {
    const auto bound = GENERATE(as<std::size_t>{}, 20, 300, 2'500);
    const auto reads = zipf_reads(bound);
    CHECK(hit_rate(Numbers{bound}, reads, 0) >= hit_rate(Lru{bound}, reads, 0));
}

TEST_CASE("With scans mixed in the hit rate is well above LRU's") {
    const auto reads = zipf_reads(1);
    CHECK(hit_rate(Numbers{1'000}, reads, 1'000) >= hit_rate(Lru{1'000}, reads, 1'000) + 0.15);
}

TEST_CASE("A scan does not displace what was read") {
    Numbers cache{100};
    fill(cache, 0, 50);
    REQUIRE(count_cached(cache, 0, 50) == 50);

    SECTION("and left alone") {}
    SECTION("and then written, as a router writes") {
        for (std::int64_t key = 0; key < 50; ++key) {
            cache.erase(key);
            cache.set(key, {key}, never);
        }
    }
    fill(cache, 1'000, 3'000);
    CHECK(count_cached(cache, 0, 50) == 50);
}

TEST_CASE("A new working set takes over from an old one") {
    Numbers cache{500};
    for (const std::int64_t first : {0, 1'000}) {
        for (std::int64_t step = 0; step < 4'000; ++step) {
            read_through(cache, first + (step % 400));
        }
        CHECK(count_cached(cache, first, first + 400) >= 390);
    }
}

} // namespace
} // namespace memory_test
