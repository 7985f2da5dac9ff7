#pragma once

// What `MemoryCache` makes of its memory, beside the textbook LRU cache.

#include "memory_cache/hit_rate.hpp"
#include "memory_cache/lru.hpp"
#include "support/comparison.hpp"
#include "support/footprint.hpp"
#include "support/keys.hpp"

#include <serial_router/memory_cache.hpp>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>

namespace bench::capacity {

using Cache = serial_router::MemoryCache<std::int64_t, std::int64_t>;
using memory_test::Lru;

/// Zipf reads of a million keys. Scans, where there are any, read as many new keys again.
inline void compare_hit_rates() {
    Comparison comparison{{.name = "memory_hit_rate",
                           .unit = "percent of Zipf 0.99 reads that hit",
                           .contenders = {"MemoryCache", "LRU"},
                           .rounds = 1}};
    const auto reads = KeySource{Popularity::zipf, 1'000'000}.stream(2'000'000);
    for (const int scan_length : {0, 1'000}) {
        for (const std::size_t bound : {1'000U, 10'000U, 100'000U}) {
            comparison.add_case(std::to_string(bound) + " entries" +
                                    (scan_length > 0 ? ", with scans" : ""),
                                {100 * memory_test::hit_rate(Cache{bound}, reads, scan_length),
                                 100 * memory_test::hit_rate(Lru{bound}, reads, scan_length)});
        }
    }
    comparison.finish();
}

/// Of a cache that is full and has been evicting.
template <class Full, class Value>
double bytes_per_entry(std::size_t bound, const Value& value) {
    const double before = heap_bytes();
    Full cache{bound};
    for (std::size_t key = 0; key < 2 * bound; ++key) {
        cache.set(static_cast<std::int64_t>(key), {value}, std::chrono::hours{1});
    }
    return (heap_bytes() - before) / static_cast<double>(bound);
}

inline void compare_bytes() {
    Comparison comparison{{.name = "memory_bytes",
                           .unit = "bytes for each entry of an 8-byte key and value",
                           .contenders = {"MemoryCache", "LRU"},
                           .better = Better::lower,
                           .rounds = 1}};
    constexpr std::int64_t number = 1;
    for (const std::size_t bound : {100'000U, 300'000U, 1'000'000U}) {
        comparison.add_case(
            std::to_string(bound) + " entries",
            {bytes_per_entry<Cache>(bound, number), bytes_per_entry<Lru>(bound, number)});
    }
    using Strings = serial_router::MemoryCache<std::int64_t, std::string>;
    std::cout << "with a 100-byte string for a value: "
              << bytes_per_entry<Strings>(100'000, std::string(100, 'x')) << '\n';
    comparison.finish();
}

} // namespace bench::capacity
