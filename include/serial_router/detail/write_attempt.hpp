#pragma once

#include <serial_router/detail/job.hpp>
#include <serial_router/detail/key_calls.hpp>
#include <serial_router/write_group.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>

namespace serial_router::detail {

/// Some of a job's writes, on their way to the store in one call. With `merge_writes` the store
/// sees them as a single write.
template <class Key, class Value>
class WriteAttempt final : public WriteGroup<Value> {
public:
    using Write = WriteCall<Key, Value>;

    /// Starts those of `writes` that have not been withdrawn.
    WriteAttempt(WriteJob<Key, Value>& job, std::span<Write* const> writes) : job_(job) {
        job.attempt.clear();
        for (Write* write : writes) {
            Progress expected = Progress::waiting;
            if (write->progress.compare_exchange_strong(expected, Progress::started,
                                                        std::memory_order_relaxed)) {
                job.attempt.push_back(write);
            }
        }
    }

    [[nodiscard]] std::size_t size() const noexcept override {
        return job_.merge ? std::min<std::size_t>(job_.attempt.size(), 1) : job_.attempt.size();
    }

    [[nodiscard]] bool reads_row() const noexcept override {
        return std::ranges::any_of(
            job_.attempt, [](const Write* write) { return write->form == Write::Form::update; });
    }

    [[nodiscard]] const std::optional<Value>*
    apply(std::size_t index, const std::optional<Value>& row) noexcept override {
        const std::optional<Value>* next = nullptr;
        for (Write* write :
             std::span(job_.attempt).subspan(index, job_.merge ? job_.attempt.size() : 1)) {
            try {
                write->compute(next != nullptr ? *next : row);
                write->failure = nullptr;
                next = &write->row;
            } catch (...) {
                write->failure = std::current_exception();
            }
        }
        return next;
    }

    [[nodiscard]] const CommitDeadline& deadline() const noexcept override { return job_.deadline; }

    /// The store has done all that `apply` told it to.
    void succeed() noexcept {
        for (Write* write : job_.attempt) {
            write->progress.store(write->failure ? Progress::refused : Progress::committed,
                                  std::memory_order_release);
        }
    }

    /// A write whose own function threw gets `error` too: it may have judged a row that never
    /// committed.
    void fail(const std::exception_ptr& error, bool in_doubt) noexcept {
        for (Write* write : job_.attempt) {
            write->failure = error;
            write->progress.store(in_doubt ? Progress::in_doubt : Progress::refused,
                                  std::memory_order_release);
        }
    }

    /// Fails a lone write. Several go back to the queue, to be tried in smaller groups.
    void reject(const std::exception_ptr& error) noexcept {
        job_.split = job_.attempt.size() > 1;
        if (!job_.split) {
            fail(error, false);
        }
    }

private:
    WriteJob<Key, Value>& job_;
};

} // namespace serial_router::detail
