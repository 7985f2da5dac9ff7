#pragma once

#include "rivals/cache_aside.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace rivals {

struct DoubleDeleteOptions {
    /// Should be longer than any load takes.
    std::chrono::milliseconds delay{500};
    std::chrono::milliseconds ttl = default_ttl;
};

/// Cache-aside, with each write's entry deleted once more after a delay. The writer does not wait
/// for that. A second delete that fails is tried again after the same delay.
///
/// Its flaw: an old value is served until the second delete, or for good if its load is slower.
template <class Key, class Store, class Cache>
class DoubleDelete {
public:
    using Row = typename CacheAside<Key, Store, Cache>::Row;

    DoubleDelete(Store& store, Cache& cache, DoubleDeleteOptions options = {})
        : aside_{store, cache, options.ttl}, cache_{cache}, delay_{options.delay} {}

    Row get(const Key& key) { return aside_.get(key); }

    void put(const Key& key, const typename Store::value_type& value) {
        aside_.put(key, value);
        delete_later(key);
    }

    void erase(const Key& key) {
        aside_.erase(key);
        delete_later(key);
    }

    template <class Change>
    Row update(const Key& key, const Change& change) {
        Row stored = aside_.update(key, change);
        delete_later(key);
        return stored;
    }

private:
    using Clock = std::chrono::steady_clock;

    void delete_later(const Key& key) {
        const std::scoped_lock lock{mutex_};
        owed_.emplace_back(Clock::now() + delay_, key);
        if (owed_.size() == 1) {
            changed_.notify_one();
        }
    }

    void delete_when_due(const std::stop_token& stop) {
        std::unique_lock lock{mutex_};
        while (changed_.wait(lock, stop, [this] { return !owed_.empty(); })) {
            const auto [due, key] = owed_.front();
            if (changed_.wait_until(lock, stop, due, [&stop] { return stop.stop_requested(); })) {
                return;
            }
            owed_.pop_front();
            lock.unlock();
            try {
                cache_.erase(key);
            } catch (...) {
                delete_later(key);
            }
            lock.lock();
        }
    }

    CacheAside<Key, Store, Cache> aside_;
    Cache& cache_;
    std::chrono::milliseconds delay_;

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<std::pair<Clock::time_point, Key>> owed_;
    std::jthread deleter_{[this](const std::stop_token& stop) { delete_when_due(stop); }};
};

} // namespace rivals
