#include <serial_router/key_hash.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace memory_test {
namespace {

/// Hashes 4,096 keys into 64 bins by six bits at the bottom, in the middle and at the top, and
/// gives the size of the fullest bin. An even spread puts 64 in each.
template <class KeyOf>
int fullest_bin(KeyOf key_of) {
    int fullest = 0;
    for (const unsigned shift : {0U, 8U, 16U, 32U, 58U}) {
        std::array<int, 64> bins{};
        for (std::uint64_t n = 0; n < 4'096; ++n) {
            const auto hash = serial_router::KeyHash<decltype(key_of(n))>{}(key_of(n));
            fullest = std::max(fullest, ++bins[(hash >> shift) % bins.size()]);
        }
    }
    return fullest;
}

TEST_CASE("KeyHash spreads regular keys over all of its bits") {
    constexpr int limit = 3 * 64;
    for (unsigned shift = 0; shift <= 52; ++shift) {
        CAPTURE(shift);
        CHECK(fullest_bin([shift](std::uint64_t n) { return n << shift; }) < limit);
    }
    for (std::uint64_t stride = 10; stride <= 1'000'000'000'000; stride *= 10) {
        CAPTURE(stride);
        CHECK(fullest_bin([stride](std::uint64_t n) { return n * stride; }) < limit);
    }
    CHECK(fullest_bin([](std::uint64_t n) { return "user:" + std::to_string(n); }) < limit);
    CHECK(fullest_bin([](std::uint64_t n) { return std::pair{n / 64, n % 64}; }) < limit);
    CHECK(fullest_bin([](std::uint64_t n) { return std::pair{n, n}; }) < limit);
}

} // namespace
} // namespace memory_test
