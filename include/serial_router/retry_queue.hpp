#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace serial_router {

/// Deletes that a `Relay` is to carry to the cache.
template <class Key>
struct DeleteBatch {
    std::vector<Key> keys = {}; ///< May repeat.
    /// Any row may have changed: the table was truncated, or deletes may have been missed.
    bool everything = false;
    /// How long the oldest unacknowledged delete has been due, whichever relay has it. Zero if
    /// there is none, or the source cannot tell.
    std::chrono::milliseconds lag{0};
};

/// Where a `Relay` gets deletes, each at least once. One thread calls it. Its members block, and
/// throw while it is out of reach; it must reconnect by itself.
///
/// - `receive(most, wait)` gives up to `most` deletes that are due, and waits up to `wait` for the
///   first. Those that are not acknowledged before the next `receive`, or before the process dies,
///   are given out again, here or to another relay.
/// - `acknowledge()` says that the last batch has reached the cache.
template <class Q, class Key>
concept DeleteSource = requires(Q& queue, std::size_t most, std::chrono::milliseconds wait) {
    { queue.receive(most, wait) } -> std::same_as<DeleteBatch<Key>>;
    queue.acknowledge();
};

/// A source that must know whether its relay may share the deletes with others. The relay calls
/// `subscribe` once, first: with true if its cache is in the process, so that it needs every delete
/// itself. `subscribe` must not fail because a server is down.
template <class Q>
concept Subscribes =
    requires(Q& queue, bool needs_every_delete) { queue.subscribe(needs_every_delete); };

/// A source that also takes the router's own failed and delayed deletes, so that they outlive the
/// process. `push(keys, delay)` returns once they are stored, to be due after `delay`. It is called
/// on a second thread, while the first may be in `receive`.
template <class Q, class Key>
concept RetryQueue =
    DeleteSource<Q, Key> && requires(Q& queue, std::span<const Key> keys,
                                     std::chrono::milliseconds delay) { queue.push(keys, delay); };

} // namespace serial_router
