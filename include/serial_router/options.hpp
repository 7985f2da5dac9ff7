#pragma once

#include <serial_router/event.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>

namespace serial_router {

/// What a write does when it cannot be marked in the cache.
enum class OnCacheDown {
    refuse,       ///< Fail with `errc::cache_unavailable`, and leave the store untouched.
    write_anyway, ///< Commit. Other routers may read the old value until the delete is delivered.
};

/// A duration of `max()` means never. The router's constructor throws `std::invalid_argument` for
/// a senseless value. New members are only ever appended.
struct Options {
    /// How long a read waits for its key's queue before it reads the store directly.
    std::chrono::milliseconds read_wait{200};
    /// The deadline of a call that is given none.
    std::chrono::milliseconds timeout{10'000};
    /// The longest life of a cached value. Each entry's is up to a tenth shorter, at random.
    std::chrono::milliseconds ttl{600'000};
    /// The same for a cached "no row". Zero caches none.
    std::chrono::milliseconds absent_ttl{60'000};
    /// How long a key stays uncached after its writer dies or its write is left in doubt.
    std::chrono::milliseconds mark_ttl{15'000};
    /// Deletes the entry again this long after a write. Unless set, 500 ms for a plain cache
    /// outside the process, and never for any other.
    std::optional<std::chrono::milliseconds> second_delete_after = std::nullopt;
    /// Store calls at a time, besides direct reads. Workers wait on I/O, so this does not follow
    /// the number of cores. Blocking calls to a cache have as many workers of their own.
    std::size_t workers = 10;
    /// Calls accepted and not yet finished, a call counting once for each of its keys.
    std::size_t max_pending = 100'000;
    /// The same for one key, for its reads and its writes each.
    std::size_t max_pending_per_key = 10'000;
    /// Stores only the last value of a group of writes. Triggers and constraints miss the others.
    bool merge_writes = false;
    OnCacheDown on_cache_down = OnCacheDown::refuse;
    /// Called for one event at a time, on any thread. It must not block; what it throws is dropped.
    std::function<void(const Event&)> on_event = nullptr;
    /// Direct reads at a time.
    std::size_t direct_readers = 4;
    /// Keys in one call to the store or the cache, and writes in one group.
    std::size_t max_batch = 256;
    /// How long a lease in a shared cache outlives a router that dies while it loads.
    std::chrono::milliseconds lease_ttl{1'000};
    /// A cache call with no reply by then counts as an outage.
    std::chrono::milliseconds cache_timeout{1'000};
    /// Keys that are remembered only because they are owed a delete.
    std::size_t max_backlog = 100'000;
    /// How many of the hottest keys `stats` names, up to 100. Keys can be personal data, so by
    /// default it names none.
    std::size_t hot_keys = 0;
    /// Lets a waiting thread spin for up to 100 microseconds, as long as that has lately been
    /// enough. It spends idle cores on the latency of quick stores and caches.
    bool spin = true;
};

} // namespace serial_router
