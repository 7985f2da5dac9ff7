#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/detail/driver.hpp>
#include <serial_router/retry_queue.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// Copies a router's failed and delayed deletes to a retry queue, on a thread of its own. The
/// router goes on trying them itself, so a queue that is out of reach costs only their durability.
template <class Key, class Value, RetryQueue<Key> Queue>
class DeletePublisher final : OwedDeletes<Key> {
public:
    DeletePublisher(std::shared_ptr<Driver<Key, Value>> router, Queue& queue,
                    std::size_t most_buffered)
        : router_(std::move(router)), queue_(queue), most_buffered_(most_buffered) {
        router_->adjust([this](auto& engine) { engine.retry_queues().push_back(this); });
    }

    DeletePublisher(const DeletePublisher&) = delete;
    DeletePublisher& operator=(const DeletePublisher&) = delete;

    /// The thread then makes one last try at what is buffered.
    ~DeletePublisher() override {
        OwedDeletes<Key>* self = this;
        router_->adjust([self](auto& engine) {
            engine.queue_unconfirmed_deletes();
            std::erase(engine.retry_queues(), self);
        });
    }

private:
    using Keys = boost::unordered_flat_set<Key, KeyHash<Key>>;

    void add(const Key& key, Millis delay) override {
        const std::lock_guard lock(mutex_);
        if (buffered_ >= most_buffered_) {
            ++overflowed_;
        } else if (waiting_[delay].insert(key).second) {
            ++buffered_;
            changed_.notify_one();
        }
    }

    void run(const std::stop_token& stop) {
        Backoff backoff;
        std::map<Millis, Keys> taken;
        for (bool last_try = false; !last_try;) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, stop, [this] { return buffered_ > 0; });
            last_try = stop.stop_requested();
            for (auto& [delay, keys] : std::exchange(waiting_, {})) {
                taken[delay].merge(keys);
                buffered_ -= keys.size(); // those that were taken already
            }
            const std::size_t overflowed = std::exchange(overflowed_, 0);
            lock.unlock();
            if (overflowed > 0) {
                report(std::to_string(overflowed) + " deletes were not queued, because more than "
                                                    "RelayOptions::max_buffered were waiting");
            }
            if (push(taken)) {
                backoff.reset();
            } else {
                backoff.wait(stop);
            }
        }
    }

    bool push(std::map<Millis, Keys>& taken) {
        try {
            for (; !taken.empty(); taken.erase(taken.begin())) {
                const std::vector<Key> keys(taken.begin()->second.begin(),
                                            taken.begin()->second.end());
                queue_.push(std::span(keys), taken.begin()->first);
                const std::lock_guard lock(mutex_);
                buffered_ -= keys.size();
            }
            return true;
        } catch (...) {
            report("deletes could not be pushed to the retry queue", std::current_exception());
            return false;
        }
    }

    void report(std::string message, std::exception_ptr error = nullptr) {
        router_->events()->report({EventKind::relay_error, std::move(message), std::move(error)});
    }

    std::shared_ptr<Driver<Key, Value>> router_;
    Queue& queue_;
    const std::size_t most_buffered_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::map<Millis, Keys> waiting_; ///< By delay, of which there are at most three.
    std::size_t buffered_ = 0;       ///< Waiting, or taken and not yet pushed.
    std::size_t overflowed_ = 0;
    std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

} // namespace serial_router::detail
