#pragma once

#include "rivals/cache_aside.hpp"

#include <serial_router/key_hash.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace rivals {

struct ClassicOptions {
    std::size_t queues = 10;
    std::chrono::milliseconds poll_every{20};
    std::chrono::milliseconds read_wait{200};
    std::chrono::milliseconds ttl = default_ttl;
};

/// The classic design. A key hashes to one of a few queues, each with one thread, and its writes
/// and cache refreshes go through that queue. A flag per key drops a refresh when one is already
/// queued. A reader that misses asks for a refresh and polls the cache; after `read_wait` it loads
/// and caches the row itself.
///
/// Two things favour it over its usual form: a hit asks for no refresh, and `put`, `erase` and
/// `update` wait for their write. Its flaws: readers poll, the flag outlives the cached entry, and
/// the reader that gave up may cache an old value.
template <class Key, class Store, class Cache>
class Classic {
public:
    using Value = typename Store::value_type;
    using Row = typename CacheAside<Key, Store, Cache>::Row;

    Classic(Store& store, Cache& cache, ClassicOptions options = {})
        : aside_{store, cache, options.ttl}, cache_{cache}, options_{options},
          queues_(options.queues) {}

    Row get(const Key& key) {
        if (auto entry = cache_.get(key)) {
            return std::move(entry->value);
        }
        queue_refresh(key, Request::refresh);
        const auto limit = std::chrono::steady_clock::now() + options_.read_wait;
        while (std::chrono::steady_clock::now() < limit) {
            std::this_thread::sleep_for(options_.poll_every);
            if (auto entry = cache_.get(key)) {
                return std::move(entry->value);
            }
        }
        return aside_.refresh(key);
    }

    /// Queues a refresh whatever the key's flag says, and does not wait for it.
    void force_refresh(const Key& key) { queue_refresh(key, Request::forced_refresh); }

    void put(const Key& key, const Value& value) {
        write(key, [&] { aside_.put(key, value); });
    }

    void erase(const Key& key) {
        write(key, [&] { aside_.erase(key); });
    }

    template <class Change>
    Row update(const Key& key, const Change& change) {
        return write(key, [&] { return aside_.update(key, change); });
    }

    /// Returns before the write runs. `done(std::exception_ptr)` is called on the queue's thread.
    template <class Done>
    void async_put(const Key& key, Value value, Done done) {
        queue_of(key).push(key, Request::write,
                           [this, key, value = std::move(value), done = std::move(done)]() mutable {
                               done(error_of([&] { aside_.put(key, value); }));
                           });
    }

private:
    enum class Request : std::uint8_t { write, refresh, forced_refresh };

    /// Runs what is queued before it stops. Its thread takes all waiting tasks at once.
    class Queue {
    public:
        Queue() = default;
        Queue(const Queue&) = delete;
        Queue& operator=(const Queue&) = delete;
        ~Queue() {
            const std::scoped_lock lock{mutex_};
            stopping_ = true;
            changed_.notify_one();
        }

        void push(const Key& key, Request request, std::function<void()> task) {
            std::unique_lock lock{mutex_};
            const bool had_refresh = std::exchange(refresh_queued_[key], request != Request::write);
            if (had_refresh && request == Request::refresh) {
                return;
            }
            const bool was_empty = tasks_.empty();
            tasks_.push_back(std::move(task));
            lock.unlock();
            if (was_empty) {
                changed_.notify_one();
            }
        }

    private:
        bool take(std::vector<std::function<void()>>& tasks) {
            std::unique_lock lock{mutex_};
            changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
            tasks.swap(tasks_);
            return !tasks.empty();
        }

        void run() {
            for (std::vector<std::function<void()>> tasks; take(tasks); tasks.clear()) {
                for (const auto& task : tasks) {
                    task();
                }
            }
        }

        std::mutex mutex_;
        std::condition_variable changed_;
        std::vector<std::function<void()>> tasks_;
        /// The flag map: whether a key's latest request was a refresh or a write.
        boost::unordered_flat_map<Key, bool, serial_router::KeyHash<Key>> refresh_queued_;
        bool stopping_ = false;
        std::jthread thread_{[this] { run(); }};
    };

    template <class Work>
    static std::exception_ptr error_of(const Work& work) {
        try {
            work();
            return nullptr;
        } catch (...) {
            return std::current_exception();
        }
    }

    Queue& queue_of(const Key& key) {
        return queues_[serial_router::KeyHash<Key>{}(key) % queues_.size()];
    }

    /// Nobody hears of a failed refresh: its readers give up, and meet the error themselves.
    void queue_refresh(const Key& key, Request request) {
        queue_of(key).push(key, request, [this, key] { error_of([&] { aside_.refresh(key); }); });
    }

    template <class Work>
    auto write(const Key& key, Work work) {
        const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
        auto result = task->get_future();
        queue_of(key).push(key, Request::write, [task] { (*task)(); });
        return result.get();
    }

    CacheAside<Key, Store, Cache> aside_;
    Cache& cache_;
    ClassicOptions options_;
    std::vector<Queue> queues_;
};

} // namespace rivals
