#pragma once

#include <serial_router/detail/adapter_call.hpp>
#include <serial_router/detail/adapter_traits.hpp>
#include <serial_router/detail/job.hpp>
#include <serial_router/detail/run_batch.hpp>
#include <serial_router/detail/write_attempt.hpp>
#include <serial_router/error.hpp>
#include <serial_router/store.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>

// Each of these runs one write job on a store, then calls `done`.

namespace serial_router::detail {

/// A call of `write`. It overrides the member that its `form` names.
template <class Key, Store<Key> S>
struct FunctionWrite : WriteCall<Key, typename S::value_type> {
    using WriteCall<Key, typename S::value_type>::WriteCall;

    virtual void run(WriteTarget<S>& /*target*/) {}
    virtual boost::asio::awaitable<void> start(WriteTarget<S>& /*target*/) { return {}; }
};

template <class S>
[[nodiscard]] bool is_rejection(S& store, const std::exception_ptr& error) noexcept {
    try {
        if constexpr (KnowsRejections<S>) {
            if (store.is_rejection(error)) {
                return true;
            }
        }
        std::rethrow_exception(error);
    } catch (const Rejected&) {
        return true;
    } catch (...) {
        return false;
    }
}

/// Thrown through a store's `modify` when every update's function threw.
struct NothingToStore : Rejected {
    NothingToStore() : Rejected("serial_router: the update's function threw") {}
};

/// A group goes to the store in one call if the store commits groups or the writes are merged, and
/// otherwise one write at a time.
template <class Key, class Value, Store<Key> S, AdapterCaller Via, std::invocable Done>
Detached run_group(WriteJob<Key, Value>& job, S& store, Via via, Done done) {
    using Row = std::optional<Value>;
    co_await via.arrive();
    const Key& key = *job.key;
    const std::size_t width = CommitsGroups<S, Key> || job.merge ? job.calls.size() : 1;
    for (std::size_t first = 0; first < job.calls.size(); first += width) {
        if (first > 0 && job.wind_up.load(std::memory_order_relaxed)) {
            break;
        }
        WriteAttempt<Key, Value> attempt(job, std::span(job.calls).subspan(first, width));
        if (attempt.size() == 0) {
            continue;
        }
        bool may_have_written = false;
        bool nothing_to_store = false;
        try {
            job.deadline.check();
            if constexpr (CommitsGroups<S, Key>) {
                may_have_written = true;
                WriteGroup<Value>& group = attempt;
                co_await via([&] { return store.commit_group(key, group); });
            } else if (Modifies<S, Key> &&
                       (attempt.reads_row() ||
                        !(job.attempt.back()->row ? Saves<S, Key> : Erases<S, Key>))) {
                if constexpr (Modifies<S, Key>) {
                    const Modifier<Value> change = [&](const Row& row) {
                        const Row* next = attempt.apply(0, row);
                        nothing_to_store = next == nullptr;
                        return next != nullptr ? *next : throw NothingToStore();
                    };
                    may_have_written = true;
                    co_await via([&] { return store.modify(key, change); });
                }
            } else {
                Row row;
                if (attempt.reads_row()) {
                    replace(row, Row(co_await via([&] { return store.load(key); })));
                    job.deadline.check();
                }
                const Row* next = attempt.apply(0, row);
                may_have_written = next != nullptr;
                if (next != nullptr && next->has_value()) {
                    if constexpr (Saves<S, Key>) {
                        co_await via([&] { return store.save(key, **next); });
                    }
                } else if (next != nullptr) {
                    if constexpr (Erases<S, Key>) {
                        co_await via([&] { return store.erase(key); });
                    } else {
                        throw Rejected("serial_router: the update asked to erase the row, but the "
                                       "Store has no erase(key)");
                    }
                }
            }
            attempt.succeed();
        } catch (...) {
            const std::exception_ptr error = std::current_exception();
            if (nothing_to_store) {
                attempt.succeed();
            } else if (!may_have_written || is_rejection(store, error)) {
                attempt.reject(error);
            } else {
                attempt.fail(error, true);
            }
        }
    }
    done();
}

template <class Key, class Value, Store<Key> S, AdapterCaller Via, std::invocable Done>
Detached run_function(WriteJob<Key, Value>& job, S& store, Via via, Done done) {
    co_await via.arrive();
    auto& write = static_cast<FunctionWrite<Key, S>&>(*job.calls.front());
    WriteAttempt<Key, Value> attempt(job, job.calls);
    bool may_have_written = false;
    try {
        if (attempt.size() > 0) {
            job.deadline.check();
            may_have_written = true;
            if constexpr (Transacts<S>) {
                const std::function<void(WriteTarget<S>&)> body = [&](WriteTarget<S>& transaction) {
                    may_have_written = false; // if it throws, the store rolls back
                    write.run(transaction);
                    may_have_written = true;
                };
                co_await via([&] { return store.transact(std::as_const(job.deadline), body); });
            } else if (write.form == WriteCall<Key, Value>::Form::awaitable_function) {
                if constexpr (store_members<S, Key>().awaitable) {
                    co_await via([&] { return write.start(store); });
                }
            } else {
                write.run(store);
            }
        }
        attempt.succeed();
    } catch (...) {
        attempt.fail(std::current_exception(),
                     may_have_written && !is_rejection(store, std::current_exception()));
    }
    done();
}

/// Runs any job for the store. A blocking function needs `FromWorker`.
template <class Key, Store<Key> S, AdapterCaller Via, std::invocable Done>
void run_store_job(Job& job, S& store, Via via, Done done) {
    using Value = typename S::value_type;
    if (job.step != Step::write) {
        run_store_read(static_cast<BatchJob<Key, Value>&>(job), store, via, std::move(done));
    } else if (auto& writes = static_cast<WriteJob<Key, Value>&>(job);
               writes.calls.front()->groupable()) {
        run_group(writes, store, via, std::move(done));
    } else {
        run_function(writes, store, via, std::move(done));
    }
}

/// Fails a job that could not be given to its adapter.
template <class Key, class Value>
void refuse_job(Job& job, const std::exception_ptr& error) {
    if (job.step == Step::write) {
        auto& writes = static_cast<WriteJob<Key, Value>&>(job);
        WriteAttempt<Key, Value>(writes, writes.calls).fail(error, false);
    } else {
        static_cast<BatchJob<Key, Value>&>(job).error = error;
    }
}

} // namespace serial_router::detail
