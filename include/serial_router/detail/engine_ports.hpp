#pragma once

#include <serial_router/detail/call.hpp>
#include <serial_router/detail/job.hpp>
#include <serial_router/detail/time.hpp>
#include <serial_router/entry.hpp>
#include <serial_router/event.hpp>

#include <optional>
#include <vector>

namespace serial_router::detail {

/// An in-process cache, which the engine calls in place of sending out a job.
template <class Key, class Value>
class LocalCache {
public:
    LocalCache() = default;
    LocalCache(const LocalCache&) = delete;
    LocalCache& operator=(const LocalCache&) = delete;
    virtual ~LocalCache() = default;

    virtual std::optional<Entry<Value>> get(const Key& key) = 0;
    virtual void set(const Key& key, const Entry<Value>& entry, Millis ttl) = 0;
    virtual void erase(const Key& key) = 0;
};

/// Hears, during a round, of each delete that is delayed or has failed. It must not block.
template <class Key>
class OwedDeletes {
public:
    OwedDeletes() = default;
    OwedDeletes(const OwedDeletes&) = delete;
    OwedDeletes& operator=(const OwedDeletes&) = delete;
    virtual ~OwedDeletes() = default;

    virtual void add(const Key& key, Millis delay) = 0;
};

/// What a round of the engine asks for. The driver acts on each element and empties the vectors.
struct Output {
    std::vector<Event> events;
    std::vector<Job*> jobs;
    std::vector<Call*> answers;  ///< Each carries a reference.
    std::vector<Call*> finished; ///< References to release.
    TimePoint wake_at = never;   ///< When to run a round even if no message has come.
};

} // namespace serial_router::detail
