#pragma once

#include <cstdint>
#include <vector>

namespace serial_router {

/// A write that committed.
template <class Result>
struct WriteResult {
    Result value;
    /// The cache has not confirmed the delete yet. The router keeps retrying it, and reads the key
    /// from the store until then.
    bool invalidation_pending = false;
};

template <>
struct WriteResult<void> {
    bool invalidation_pending = false;
};

/// What a closed router still owed its cache. Pass the keys to another router's `invalidate`.
template <class Key>
struct CloseReport {
    /// Keys whose delete failed or was not yet due, or whose write was in doubt or still open.
    std::vector<Key> undelivered;
    /// Deletes whose keys were forgotten because more than `Options::max_backlog` were owed.
    std::uint64_t forgotten = 0;
    /// The whole cache was to be cleared, by `invalidate_all` or for forgotten keys, and was not.
    bool clear_undelivered = false;
};

} // namespace serial_router
