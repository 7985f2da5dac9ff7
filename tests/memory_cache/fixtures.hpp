#pragma once

#include <serial_router/memory_cache.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

namespace memory_test {

namespace sr = serial_router;

inline constexpr auto never = std::chrono::milliseconds::max();

/// A value that can be neither default-constructed nor assigned, counts its instances, and lets a
/// test step into its copies and moves.
class Probe {
public:
    struct Hooks {
        std::function<void(std::int64_t)> on_copy = [](std::int64_t) {};
        std::function<void(std::int64_t)> on_move = [](std::int64_t) {};
        std::atomic<std::int64_t> alive{0};
    };

    Probe(Hooks& hooks, std::int64_t id) : hooks_{hooks}, id_{id} { ++hooks_.alive; }
    Probe(const Probe& other) : hooks_{other.hooks_} {
        hooks_.on_copy(other.id_);
        id_ = other.id_;
        ++hooks_.alive;
    }
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): tests make it throw
    Probe(Probe&& other) : hooks_{other.hooks_} {
        hooks_.on_move(other.id_);
        id_ = std::exchange(other.id_, moved_from);
        ++hooks_.alive;
    }
    Probe& operator=(const Probe&) = delete;
    Probe& operator=(Probe&&) = delete;
    ~Probe() { --hooks_.alive; }

    [[nodiscard]] std::int64_t id() const { return id_; }

private:
    static constexpr std::int64_t moved_from = -1;

    Hooks& hooks_;
    std::int64_t id_ = 0;
};

using Numbers = sr::MemoryCache<std::int64_t, std::int64_t>;
using Probes = sr::MemoryCache<std::int64_t, Probe>;

inline std::optional<std::int64_t> cached(const Numbers& cache, std::int64_t key) {
    const auto entry = cache.get(key);
    return entry ? entry->value : std::nullopt;
}

inline std::optional<std::int64_t> cached(const Probes& cache, std::int64_t key) {
    const auto entry = cache.get(key);
    return entry ? std::optional{entry->value->id()} : std::nullopt;
}

inline sr::Entry<Probe> probe_entry(Probe::Hooks& hooks, std::int64_t id) {
    return {std::optional<Probe>{std::in_place, hooks, id}};
}

/// Caches each key from `first` to before `last`, with itself as the value.
inline void fill(Numbers& cache, std::int64_t first, std::int64_t last,
                 std::chrono::milliseconds ttl = never) {
    for (std::int64_t key = first; key < last; ++key) {
        cache.set(key, {key}, ttl);
    }
}

/// How many keys from `first` to before `last` are cached with themselves as the value.
template <class Cache>
std::int64_t count_cached(const Cache& cache, std::int64_t first, std::int64_t last) {
    std::int64_t count = 0;
    for (std::int64_t key = first; key < last; ++key) {
        count += cached(cache, key) == key ? 1 : 0;
    }
    return count;
}

} // namespace memory_test
