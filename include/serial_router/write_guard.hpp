#pragma once

#include <serial_router/commit_deadline.hpp>
#include <serial_router/deadline.hpp>
#include <serial_router/detail/async_call.hpp>
#include <serial_router/detail/blocking_call.hpp>
#include <serial_router/detail/hold.hpp>
#include <serial_router/detail/key_table.hpp>
#include <serial_router/key_list.hpp>
#include <serial_router/results.hpp>

#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace serial_router {

/// Keeps keys uncached around a transaction that the caller owns. Take it before `COMMIT`, and end
/// it with `committed` or `rolled_back`. Dropped without either, the write is in doubt: its keys
/// stay uncached for `mark_ttl`. It takes no place in any queue, so its owner may hold row locks,
/// and may hold guards of other routers for the same transaction.
///
/// One thread at a time may use it. It may outlive its router, which then reports
/// `invalidation_pending`. Using one that has ended or was moved from is `std::logic_error`.
template <class Key>
class [[nodiscard]] WriteGuard {
    using Done = WriteResult<void>;

public:
    WriteGuard() = default;

    /// Whether it is open.
    explicit operator bool() const noexcept { return hold_.keys != nullptr; }

    /// Marks more keys, such as a generated id. If it fails, the guard keeps those that it had,
    /// and the transaction should be rolled back.
    void add(KeyList<Key> keys, Deadline deadline = {}) {
        detail::call_blocking<detail::AddKeys<Key>>(*scheduler(), deadline, hold_.keys,
                                                    std::move(keys));
    }

    /// Call just before `COMMIT`, and roll back if it throws `Rejected`: the router could not renew
    /// a mark, which might expire before the commit lands. It does no I/O.
    void check() const {
        const auto owner = scheduler();
        const std::lock_guard lock(owner->engine_mutex());
        CommitDeadline(detail::commit_by(*hold_.keys)).check();
    }

    /// Returns once reads everywhere see the commit, or at the deadline with
    /// `invalidation_pending`.
    Done committed(Deadline deadline = {}) { return end(detail::Effect::committed, deadline); }

    void rolled_back() { end(detail::Effect::none, {}); }

    template <detail::TokenFor<Done> Token>
    auto async_add(KeyList<Key> keys, Deadline deadline, Token&& token) {
        return detail::call_async<detail::AddKeys<Key>>(
            scheduler(), deadline, std::forward<Token>(token), std::shared_ptr(hold_.keys),
            std::move(keys));
    }

    template <detail::TokenFor<Done> Token>
    auto async_add(KeyList<Key> keys, Token&& token) {
        return async_add(std::move(keys), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<Done> Token>
    auto async_committed(Deadline deadline, Token&& token) {
        return async_end(detail::Effect::committed, deadline, std::forward<Token>(token));
    }

    template <detail::TokenFor<Done> Token>
    auto async_committed(Token&& token) {
        return async_committed({}, std::forward<Token>(token));
    }

    template <detail::TokenFor<Done> Token>
    auto async_rolled_back(Token&& token) {
        return async_end(detail::Effect::none, {}, std::forward<Token>(token));
    }

private:
    friend class detail::BeginWrite<Key>;

    explicit WriteGuard(detail::Hold<Key> hold) noexcept : hold_(std::move(hold)) {}

    [[nodiscard]] std::shared_ptr<detail::Scheduler> scheduler() const {
        if (!*this) {
            throw std::logic_error("serial_router: the write guard has ended or was moved from");
        }
        return hold_.scheduler;
    }

    Done end(detail::Effect effect, Deadline deadline) {
        const auto owner = scheduler();
        detail::require_may_block(*owner); // while the guard is still open
        return detail::call_blocking<detail::EndHold<Key>>(*owner, deadline, std::move(hold_),
                                                           effect);
    }

    template <detail::TokenFor<Done> Token>
    auto async_end(detail::Effect effect, Deadline deadline, Token&& token) {
        const auto owner = scheduler();
        return detail::call_async<detail::EndHold<Key>>(owner, deadline, std::forward<Token>(token),
                                                        detail::Hold<Key>(std::move(hold_)),
                                                        detail::Effect{effect});
    }

    detail::Hold<Key> hold_;
};

namespace detail {

template <class Key>
class BeginWrite : public AddKeys<Key> {
public:
    using Result = WriteGuard<Key>;
    static constexpr bool takes_owner = true;

    BeginWrite(Scheduler& scheduler, KeyList<Key> list)
        : AddKeys<Key>(nullptr, std::move(list)), hold_(scheduler) {
        this->guard = hold_.keys;
    }

    Result take_result() { return Result(std::move(hold_)); }

private:
    Hold<Key> hold_;
};

} // namespace detail
} // namespace serial_router
