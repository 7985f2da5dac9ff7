#pragma once

#include <serial_router/detail/short_wait.hpp>

#include <boost/lockfree/spsc_queue.hpp>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace serial_router::detail {

struct Job;

/// Threads for blocking adapter calls, started as they are needed.
///
/// The engine is the one producer, and pushes without a lock. Workers take turns at the consuming
/// end, one job at a time, so a job that blocks holds up no other. A worker is *asleep*, *looking*
/// (woken, or about to come back for a job) or *busy*. Whenever a job is queued, some worker is
/// looking or all are busy: one that takes a job and leaves others behind wakes the next. Quick
/// jobs therefore run on one or two threads, and slow ones spread to all.
class WorkerPool {
public:
    /// Each thread runs `body`, which must call `take` until that gives null.
    WorkerPool(std::size_t most_threads, std::size_t most_reads, std::size_t most_writes, bool spin,
               std::function<void(WorkerPool&)> body)
        : short_wait_(spin ? 1 : 0), reads_(most_reads), writes_(most_writes),
          most_threads_(most_threads), body_(std::move(body)) {}

    WorkerPool(const WorkerPool&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    ~WorkerPool() { stop(); }

    /// Starts the first thread now, so that a failure to start any can be thrown.
    void start() {
        const std::lock_guard lock(mutex_);
        add_thread();
    }

    /// For the engine, whose slots keep the queues from filling. Follow with `wake`.
    void push(Job& job, bool is_write) noexcept {
        (is_write ? writes_ : reads_).push(&job);
        pushed_ = true;
    }

    void wake() {
        if (std::exchange(pushed_, false)) {
            std::unique_lock lock(mutex_);
            keep_one_looking(lock);
        }
    }

    /// For a looking worker: waits for a job, and makes it busy. Null when the pool stops.
    [[nodiscard]] Job* take() {
        short_wait_.spin_until([this] { return has_jobs(); });
        std::unique_lock lock(mutex_);
        --looking_;
        for (;;) {
            if (Job* job = pop(lock); job != nullptr || stopping_) {
                return job;
            }
            ++asleep_;
            woken_.wait(lock, [this] { return wakeups_ > 0 || stopping_; });
            if (wakeups_ > 0) {
                --wakeups_;
                --looking_;
            }
        }
    }

    /// For a busy worker: the next job. With none, the worker is looking, and must soon `take`.
    [[nodiscard]] Job* try_take() {
        std::unique_lock lock(mutex_);
        Job* job = pop(lock);
        if (job == nullptr) {
            ++looking_;
        }
        return job;
    }

    /// Runs the queued jobs and joins the threads.
    void stop() {
        std::unique_lock lock(mutex_);
        stopping_ = true;
        std::vector<std::thread> threads = std::exchange(threads_, {});
        lock.unlock();
        woken_.notify_all();
        for (std::thread& thread : threads) {
            thread.join();
        }
    }

private:
    /// Without the lock, only a hint.
    [[nodiscard]] bool has_jobs() const noexcept {
        return reads_.read_available() > 0 || writes_.read_available() > 0;
    }

    /// May release the lock, if it returns a job.
    Job* pop(std::unique_lock<std::mutex>& lock) {
        // Reads and writes take turns, so that a read does not wait behind a thousand writes.
        writes_first_ = !writes_first_;
        Job* job = nullptr;
        if ((writes_first_ ? writes_ : reads_).pop(job) ||
            (writes_first_ ? reads_ : writes_).pop(job)) {
            keep_one_looking(lock);
        }
        return job;
    }

    void keep_one_looking(std::unique_lock<std::mutex>& lock) {
        if (looking_ > 0 || stopping_ || !has_jobs()) {
            return;
        }
        if (asleep_ > 0) {
            --asleep_;
            ++wakeups_;
            ++looking_;
            lock.unlock();
            woken_.notify_one();
        } else if (threads_.size() < most_threads_) {
            try {
                add_thread();
            } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch)
                // The threads that exist will get to the job.
            }
        }
    }

    void add_thread() {
        threads_.emplace_back([this] { body_(*this); });
        ++looking_;
    }

    ShortWait short_wait_;
    boost::lockfree::spsc_queue<Job*> reads_;
    boost::lockfree::spsc_queue<Job*> writes_;
    bool pushed_ = false;
    const std::size_t most_threads_;
    const std::function<void(WorkerPool&)> body_;

    std::mutex mutex_;
    std::condition_variable woken_;
    std::vector<std::thread> threads_;
    std::size_t asleep_ = 0;
    std::size_t looking_ = 0;
    std::size_t wakeups_ = 0;
    bool writes_first_ = false;
    bool stopping_ = false;
};

} // namespace serial_router::detail
