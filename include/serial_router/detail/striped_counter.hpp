#pragma once

#include <serial_router/detail/thread_slot.hpp>

#include <atomic>
#include <cstdint>

namespace serial_router::detail {

/// An exact counter that many threads can raise without sharing a cache line.
class StripedCounter {
public:
    void add(std::uint64_t n = 1) noexcept {
        if (Stripe* stripe = stripes_.mine()) [[likely]] {
            // Only this thread writes its stripe, so no locked instruction is needed.
            stripe->store(stripe->load(std::memory_order_relaxed) + n, std::memory_order_relaxed);
        } else {
            shared_.fetch_add(n, std::memory_order_relaxed);
        }
    }

    /// Includes every `add` that happened before this call.
    [[nodiscard]] std::uint64_t total() const noexcept {
        std::uint64_t sum = shared_.load(std::memory_order_relaxed);
        stripes_.for_each(
            [&sum](const Stripe& stripe) { sum += stripe.load(std::memory_order_relaxed); });
        return sum;
    }

private:
    using Stripe = std::atomic<std::uint64_t>;

    ThreadSlots<Stripe> stripes_;
    Stripe shared_{0};
};

} // namespace serial_router::detail
