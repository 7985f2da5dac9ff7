#pragma once

#include "hits.hpp"
#include "memory_cache/lru.hpp"
#include "support/comparison.hpp"
#include "support/footprint.hpp"
#include "support/keys.hpp"
#include "support/timing.hpp"

#include <serial_router/memory_cache.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench::writes {

using Cache = serial_router::MemoryCache<std::int64_t, std::int64_t>;

inline constexpr std::size_t bound = 100'000;
inline constexpr std::size_t calls_per_thread = 300'000;
inline constexpr std::chrono::minutes ttl{10};

/// Times `call(cache, key)` on full caches, with keys drawn evenly from `key_count`.
template <class Call>
void compare_call(Comparison& comparison, const std::string& label, std::size_t key_count,
                  Call call) {
    Cache ours{bound};
    memory_test::Lru lru{bound};
    KeySource source{Popularity::uniform, key_count};
    for (const std::int64_t key : source.stream(3 * bound)) {
        ours.set(key, {key}, ttl);
        lru.set(key, {key}, ttl);
    }
    std::vector<std::vector<std::int64_t>> streams;
    const auto rate_of = [&](auto& cache) {
        const double seconds = seconds_on_threads(streams.size(), [&](std::size_t thread) {
            for (const std::int64_t key : streams[thread]) {
                call(cache, key);
            }
        });
        return static_cast<double>(streams.size() * calls_per_thread) / seconds / 1e6;
    };
    for (const char* threads : {", 1 thread", ", 2 threads"}) {
        streams.push_back(source.stream(calls_per_thread));
        comparison.run_case(label + threads,
                            {[&] { return rate_of(ours); }, [&] { return rate_of(lru); }});
    }
}

/// The calls that a router makes on a miss or a write, against an LRU cache under a mutex.
inline void compare_with_lru() {
    Comparison comparison{{.name = "memory_writes",
                           .unit = "million a second",
                           .contenders = {"MemoryCache", "LRU"},
                           .rounds = 5}};
    compare_call(comparison, "set that evicts", 20 * bound,
                 [](auto& cache, std::int64_t key) { cache.set(key, {key}, ttl); });
    compare_call(comparison, "erase, erase, set", bound, [](auto& cache, std::int64_t key) {
        cache.erase(key);
        cache.erase(key);
        cache.set(key, {key}, ttl);
    });
    compare_call(comparison, "erase of an absent key", 20 * bound,
                 [](auto& cache, std::int64_t key) { cache.erase(-key - 1); });
    compare_call(comparison, "get that misses", 20 * bound,
                 [](auto& cache, std::int64_t key) { keep(cache.get(-key - 1)); });
    comparison.finish();
}

template <class Value>
void add_footprint(Comparison& comparison, const std::string& label, const Value& value) {
    using Store = hits::SameRowForAll<Value>;
    using Cache = serial_router::MemoryCache<std::int64_t, Value>;
    serial_router::SerialRouter<std::int64_t, Store, Cache> router{Store{value}, Cache{bound}};
    std::int64_t key = 0;
    std::vector<std::int64_t> keys(1'000);
    const auto megabytes_after = [&](std::int64_t key_count) {
        for (; key < key_count; key += std::ssize(keys)) {
            std::iota(keys.begin(), keys.end(), key);
            keep(router.get_many(keys));
        }
        return resident_bytes() / 1e6;
    };
    const double early = megabytes_after(1'000'000);
    comparison.add_case(label, {megabytes_after(10'000'000), early});
}

/// The process's memory after reading ten million distinct keys through a router, against that
/// after one million.
inline void compare_footprints() {
    Comparison comparison{{.name = "memory_flat",
                           .unit = "resident megabytes",
                           .contenders = {"10 million keys", "1 million keys"},
                           .better = Better::lower,
                           .rounds = 1}};
    add_footprint(comparison, "8 bytes", std::int64_t{1});
    add_footprint(comparison, "100-byte string", std::string(100, 'x'));
    comparison.finish();
}

} // namespace bench::writes
