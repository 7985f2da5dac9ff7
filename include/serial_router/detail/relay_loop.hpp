#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/detail/blocking_call.hpp>
#include <serial_router/detail/delete_publisher.hpp>
#include <serial_router/detail/driver.hpp>
#include <serial_router/detail/operations.hpp>
#include <serial_router/relay_options.hpp>
#include <serial_router/retry_queue.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// Asks for a clear, or with a `ticket` goes on waiting for one. Gives whether it is still pending.
template <class Key, class Value>
struct AwaitClear : Errand<Key, Value> {
    using Result = bool;

    explicit AwaitClear(std::uint64_t& kept_ticket)
        : Errand<Key, Value>(Step::clear, std::nullopt), kept(&kept_ticket) {
        this->ticket = kept_ticket;
    }

    Result take_result() {
        *kept = this->ticket;
        return this->invalidation_pending;
    }

    std::uint64_t* kept;
};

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
        relay_batch(Millis{0}, {}); // so that no read is served before a backlog is known
    }

    void run(const std::stop_token& stop) {
        Backoff backoff;
        while (!stop.stop_requested() && !router_closed_) {
            if (relay_batch(Millis{100}, stop)) {
                backoff.reset();
            } else {
                backoff.wait(stop);
            }
        }
        set_behind(false);
    }

private:
    static constexpr Millis patience{1'000};

    bool relay_batch(Millis wait, const std::stop_token& stop) {
        try {
            const DeleteBatch<Key> batch = source_.receive(batch_size_, wait);
            const TimePoint received = Clock::now();
            const bool full = batch.keys.size() >= batch_size_;
            if (batch.lag > options_.max_lag) {
                set_behind(true);
            }
            if (batch.everything || !batch.keys.empty()) {
                if (!deliver(batch, stop)) {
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

    bool deliver(const DeleteBatch<Key>& batch, const std::stop_token& stop) {
        try {
            if (batch.everything ? clear(stop) : erase(batch.keys)) {
                batch_size_ = std::min(2 * batch_size_, options_.max_batch);
                return true;
            }
        } catch (const Error& error) {
            router_closed_ = error.code() == errc::closed;
        }
        batch_size_ = (batch_size_ + 1) / 2; // it may be too much for the cache, or `max_pending`
        set_behind(true);
        return false;
    }

    bool erase(const std::vector<Key>& keys) {
        const boost::unordered_flat_set<Key, KeyHash<Key>> distinct(keys.begin(), keys.end());
        return !call_blocking<Invalidate<Key>>(*router_, patience, distinct, true)
                    .invalidation_pending;
    }

    /// Waits for one clear however long it takes: asking again would start another.
    bool clear(const std::stop_token& stop) {
        std::uint64_t ticket = 0;
        while (call_blocking<AwaitClear<Key, Value>>(*router_, patience, ticket)) {
            if (!stop.stop_possible() || stop.stop_requested()) {
                return false;
            }
        }
        return true;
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
};

} // namespace serial_router::detail
