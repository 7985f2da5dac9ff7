#pragma once

#include <cstddef>
#include <cstdint>

namespace serial_router {

/// Totals since the router started, then its present state. A read counts once for each key.
struct Stats {
    std::uint64_t hits = 0;         ///< Reads answered from the cache.
    std::uint64_t misses = 0;       ///< Reads answered from the store.
    std::uint64_t shared_loads = 0; ///< Misses that took another read's result.
    std::uint64_t loads = 0;        ///< Keys asked of the store, direct reads apart.
    std::uint64_t load_batches = 0; ///< Store calls made for `loads`.
    std::uint64_t direct_reads = 0; ///< Store calls for reads that had waited `read_wait`.
    std::uint64_t writes = 0;       ///< Writes committed.
    std::uint64_t write_groups = 0; ///< Groups run; a lone write is a group of one.
    std::uint64_t writes_in_doubt = 0;
    std::uint64_t overloaded = 0; ///< Calls refused with `errc::overloaded`.
    std::uint64_t timed_out = 0;  ///< Calls whose deadline passed.
    std::uint64_t cache_errors = 0;
    std::uint64_t unreadable_entries = 0;
    std::uint64_t relayed_deletes = 0;  ///< Deletes that a `Relay` brought.
    std::uint64_t audited = 0;          ///< Entries that an `Audit` compared with the store.
    std::uint64_t audit_mismatches = 0; ///< Those that it found stale, and deleted.

    std::size_t pending = 0;     ///< What counts against `max_pending`.
    std::size_t active_keys = 0; ///< Keys that the router holds any state for.
    std::size_t backlog = 0;     ///< What counts against `max_backlog`.
    bool cache_in_use = true;    ///< False while all reads go to the store.
};

} // namespace serial_router
