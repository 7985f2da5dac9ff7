#pragma once

#include <exception>
#include <string>

namespace serial_router {

enum class EventKind {
    cache_error,         ///< A cache call failed.
    cache_down,          ///< Reads have stopped asking the cache.
    cache_up,            ///< Reads use the cache again.
    write_in_doubt,      ///< A write may or may not commit; its keys stay uncached for `mark_ttl`.
    backlog_overflow,    ///< More than `max_backlog` keys are owed a delete.
    undelivered_deletes, ///< The router closed while it still owed deletes.
    unreadable_entry,    ///< A cache entry could not be decoded, and counted as a miss.
    oversized_value,     ///< A value was too large to cache.
    unsafe_cache_config, ///< The cache server is set up so that it may drop marks.
    relay_error,   ///< A `Relay` could not reach its queue, or its buffer for that overflowed.
    stale_entry,   ///< An `Audit` found an entry that differs from the store.
    handler_threw, ///< A completion handler threw on the router's own thread.
};

/// Something that an operator may want to log. The message holds no key, value or password.
struct Event {
    EventKind kind;
    std::string message;
    std::exception_ptr error = nullptr; ///< The cause, where there is one.
};

} // namespace serial_router
