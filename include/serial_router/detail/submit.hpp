#pragma once

#include <serial_router/deadline.hpp>
#include <serial_router/detail/call.hpp>
#include <serial_router/detail/scheduler.hpp>

#include <concepts>

// What blocking and async calls share. They differ only in how the answer reaches the caller.

namespace serial_router::detail {

/// A `Call` with its arguments, which `take_result` turns into the user's result after success.
template <class Op>
concept Operation = std::derived_from<Op, Call> && requires(Op& op) {
    { op.take_result() } -> std::same_as<typename Op::Result>;
};

struct ReleaseCall {
    void operator()(Call* call) const noexcept { call->release(); }
};

/// Sends a call to the engine, and leaves it to the caller to bring a round about.
template <Operation Op>
void submit(Scheduler& scheduler, Op& op, const Deadline& deadline) noexcept {
    op.deadline = deadline.resolve();
    if constexpr (requires { op.slots; }) {
        const bool raises = scheduler.gate().in_use() && op.changes_rows();
        for (const auto& slot : op.slots) {
            if (raises) {
                scheduler.gate().raise(slot.hash);
            }
            scheduler.hot_keys().count(slot.key);
        }
    }
    scheduler.push(op);
}

/// Whether every key of a read was an in-process hit, so that it needs no engine.
template <Operation Op>
[[nodiscard]] bool already_answered(const Op& op) noexcept {
    if constexpr (requires {
                      op.slots;
                      op.rows;
                  }) {
        return op.slots.empty() && !op.rows.empty();
    } else {
        return false;
    }
}

} // namespace serial_router::detail
