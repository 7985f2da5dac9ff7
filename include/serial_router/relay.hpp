#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/detail/delete_publisher.hpp>
#include <serial_router/retry_queue.hpp>
#include <serial_router/router.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <utility>

namespace serial_router {

struct RelayOptions {
    /// Deletes asked of the source at a time.
    std::size_t max_batch = 1024;
    /// The router's reads bypass the cache while a delete is known to have waited longer than this.
    std::chrono::milliseconds max_lag{1'000};
    /// The router's own deletes that may wait for a `RetryQueue` that is slow or out of reach.
    std::size_t max_buffered = 100'000;
};

namespace detail {

template <class Key, class Value, DeleteSource<Key> Source>
class RelayLoop {
public:
    RelayLoop(std::shared_ptr<Driver<Key, Value>> router, Source source,
              const RelayOptions& options, bool in_process)
        : router_(std::move(router)), source_(std::move(source)), options_(options),
          batch_size_(options.max_batch) {
        if constexpr (Subscribes<Source>) {
            source_.subscribe(in_process);
        }
        if constexpr (RetryQueue<Source, Key>) {
            publisher_ = std::make_shared<DeletePublisher<Key, Value, Source>>(
                router_, source_, options.max_buffered);
        }
        relay_batch(Millis{0}); // so that no read is served before a backlog is known
        thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    }

private:
    void run(const std::stop_token& stop) {
        Backoff backoff;
        while (!stop.stop_requested() && !router_closed_) {
            if (relay_batch(Millis{100})) {
                backoff.reset();
            } else {
                backoff.wait(stop);
            }
        }
        set_behind(false);
    }

    bool relay_batch(Millis wait) {
        try {
            const DeleteBatch<Key> batch = source_.receive(batch_size_, wait);
            const TimePoint received = Clock::now();
            const bool full = batch.keys.size() >= batch_size_;
            if (batch.lag > options_.max_lag) {
                set_behind(true);
            }
            if (batch.everything || !batch.keys.empty()) {
                if (!deliver(batch)) {
                    return false;
                }
                source_.acknowledge();
            }
            // Caught up once nothing is left of what was waiting when it was last behind.
            if (batch.lag > Millis{0} ? received - batch.lag > last_behind_ : !full) {
                set_behind(false);
            }
            return true;
        } catch (...) {
            router_->events()->report({EventKind::relay_error,
                                       "the relay could not reach its source of deletes",
                                       std::current_exception()});
            return false;
        }
    }

    bool deliver(const DeleteBatch<Key>& batch) {
        try {
            bool pending = false;
            if (batch.everything) {
                pending =
                    call_blocking<InvalidateAll<Key, Value>>(*router_, {}).invalidation_pending;
            } else {
                const boost::unordered_flat_set<Key, KeyHash<Key>> keys(batch.keys.begin(),
                                                                        batch.keys.end());
                pending = call_blocking<Invalidate<Key>>(*router_, Millis{1'000}, keys, true)
                              .invalidation_pending;
            }
            if (!pending) {
                batch_size_ = std::min(2 * batch_size_, options_.max_batch);
                return true;
            }
        } catch (const Error& error) {
            router_closed_ = error.code() == errc::closed;
            batch_size_ = (batch_size_ + 1) / 2; // it may not fit under `max_pending`
        }
        set_behind(true);
        return false;
    }

    void set_behind(bool behind) {
        if (behind) {
            last_behind_ = Clock::now();
        }
        if (std::exchange(behind_, behind) != behind) {
            router_->adjust([behind](auto& engine) { engine.set_relay_behind(behind); });
        }
    }

    std::shared_ptr<Driver<Key, Value>> router_;
    Source source_;
    const RelayOptions options_;
    std::size_t batch_size_;
    bool behind_ = false;
    bool router_closed_ = false;
    TimePoint last_behind_;
    std::shared_ptr<void> publisher_;
    std::jthread thread_;
};

} // namespace detail

/// Carries deletes from a `DeleteSource`, such as an outbox, to a router's cache, on a thread of
/// its own, until it is destroyed or the router closes. Given a `RetryQueue`, it also copies the
/// router's failed and delayed deletes there, so that they outlive the process.
///
/// While it knows of deletes that it cannot deliver, or that have waited past `max_lag`, the
/// router's reads bypass the cache. Failures go to `Options::on_event` and are retried.
class Relay {
public:
    /// Relays a first batch before it returns, and does not fail if a server is down. Throws
    /// `std::invalid_argument` for a senseless option.
    template <class Key, class S, class C, DeleteSource<Key> Source>
    Relay(SerialRouter<Key, S, C>& router, Source source, const RelayOptions& options = {}) {
        using Router = SerialRouter<Key, S, C>;
        Router::check_clear();
        if (options.max_batch == 0 || options.max_buffered == 0 || options.max_lag.count() <= 0) {
            throw std::invalid_argument("serial_router: RelayOptions::max_batch, max_lag and "
                                        "max_buffered must be above zero");
        }
        loop_ = std::make_shared<detail::RelayLoop<Key, typename Router::value_type, Source>>(
            router.runtime_, std::move(source), options, InProcess<typename Router::C>);
    }

    Relay(Relay&&) noexcept = default;
    Relay& operator=(Relay&&) noexcept = default;
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay() = default;

private:
    std::shared_ptr<void> loop_;
};

} // namespace serial_router
