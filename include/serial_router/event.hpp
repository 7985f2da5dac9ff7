#pragma once

#include <serial_router/detail/describe_error.hpp>

#include <exception>
#include <string>
#include <string_view>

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

[[nodiscard]] constexpr std::string_view to_string(EventKind kind) noexcept {
    switch (kind) {
    case EventKind::cache_error: return "cache_error";
    case EventKind::cache_down: return "cache_down";
    case EventKind::cache_up: return "cache_up";
    case EventKind::write_in_doubt: return "write_in_doubt";
    case EventKind::backlog_overflow: return "backlog_overflow";
    case EventKind::undelivered_deletes: return "undelivered_deletes";
    case EventKind::unreadable_entry: return "unreadable_entry";
    case EventKind::oversized_value: return "oversized_value";
    case EventKind::unsafe_cache_config: return "unsafe_cache_config";
    case EventKind::relay_error: return "relay_error";
    case EventKind::stale_entry: return "stale_entry";
    case EventKind::handler_threw: return "handler_threw";
    }
    return "unknown";
}

/// A line for a log: the kind, the message, and the cause in the words of the adapter that threw
/// it.
[[nodiscard]] inline std::string to_string(const Event& event) {
    std::string line = std::string(to_string(event.kind)) + ": " + event.message;
    if (const std::string cause = event.error ? detail::describe(event.error) : "";
        line.find(cause) == std::string::npos) {
        line += ": " + cause;
    }
    return line;
}

} // namespace serial_router
