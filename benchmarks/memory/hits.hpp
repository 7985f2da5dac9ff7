#pragma once

#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/timing.hpp"

#include <serial_router/serial_router.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench::hits {

inline constexpr std::int64_t key_count = 100'000;
inline constexpr std::size_t reads_per_thread = 600'000;

template <class Value>
struct SameRowForAll {
    using value_type = Value;
    static constexpr bool thread_safe = true;

    [[nodiscard]] std::optional<Value> load(const std::int64_t& /*key*/) const { return row; }

    [[nodiscard]] std::vector<std::optional<Value>>
    load_many(std::span<const std::int64_t> keys) const {
        return std::vector<std::optional<Value>>(keys.size(), row);
    }

    Value row;
};

/// Millions of reads a second, with a thread for each stream.
template <class Contender>
double read_rate(Contender& contender, const std::vector<std::vector<std::int64_t>>& streams) {
    const double seconds = seconds_on_threads(streams.size(), [&](std::size_t thread) {
        for (const std::int64_t key : streams[thread]) {
            const auto value = contender.get(key);
            if (!value) {
                throw std::logic_error{"a read found no value"};
            }
            keep(*value);
        }
    });
    return static_cast<double>(streams.size() * reads_per_thread) / seconds / 1e6;
}

template <template <class> class Baseline, class Value>
void compare_on(Comparison& comparison, const std::string& value_name, const Value& value) {
    using Store = SameRowForAll<Value>;
    using Cache = serial_router::MemoryCache<std::int64_t, Value>;
    serial_router::SerialRouter<std::int64_t, Store, Cache> router{Store{value}, Cache{key_count}};
    Baseline<Value> baseline{key_count};
    for (std::int64_t first = 0; first < key_count; first += 1'000) {
        std::vector<std::int64_t> keys(1'000);
        std::iota(keys.begin(), keys.end(), first);
        keep(router.get_many(keys));
    }
    for (std::int64_t key = 0; key < key_count; ++key) {
        baseline.set(key, value);
    }
    const auto loads = router.stats().loads;

    for (const Popularity popularity : {Popularity::zipf, Popularity::uniform}) {
        KeySource source{popularity, key_count};
        std::vector<std::vector<std::int64_t>> streams;
        for (const char* threads : {"1 thread", "2 threads"}) {
            streams.push_back(source.stream(reads_per_thread));
            comparison.run_case(value_name + ", " + to_string(popularity) + ", " + threads,
                                {[&] { return read_rate(router, streams); },
                                 [&] { return read_rate(baseline, streams); }});
        }
    }
    if (router.stats().loads != loads) {
        throw std::logic_error{"not every read was a hit"};
    }
}

/// Compares hits of `SerialRouter::get` with a baseline's. Both copy the value out.
template <template <class> class Baseline>
void compare(const std::string& name, const std::string& baseline_name) {
    Comparison comparison{{.name = name,
                           .unit = "million hits a second",
                           .contenders = {"SerialRouter", baseline_name}}};
    compare_on<Baseline>(comparison, "8 bytes", std::int64_t{1});
    compare_on<Baseline>(comparison, "100-byte struct", std::array<char, 100>{});
    compare_on<Baseline>(comparison, "100-byte string", std::string(100, 'x'));
    comparison.finish();
}

} // namespace bench::hits
