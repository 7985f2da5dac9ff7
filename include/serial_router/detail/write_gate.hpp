#pragma once

#include <serial_router/detail/thread_slot.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace serial_router::detail {

/// The "write pending" flags, which tell a caller whether it may take an in-process hit without
/// asking the engine. Keys share flags by hash: a false alarm costs one pass through the engine,
/// which knows each key exactly, and never a wait.
///
/// Raising may be relaxed, since a read need only see a write that happened before it. Lowering is
/// a release, so that a reader who sees the flag down also sees the delete that preceded it.
class WriteGate {
public:
    explicit WriteGate(bool in_use) : stripes_(in_use ? stripe_count : 0) {}

    [[nodiscard]] bool in_use() const noexcept { return !stripes_.empty(); }

    /// `hash` is called only while some write is pending.
    template <class HashFunction>
    [[nodiscard]] bool lets_through(HashFunction hash) const {
        const std::uint64_t summary = summary_.load(std::memory_order_acquire);
        return summary == 0 || (summary < shut_bit && stripes_[hash() % stripe_count].load(
                                                          std::memory_order_acquire) == 0);
    }

    void raise(std::uint64_t hash) noexcept {
        stripes_[hash % stripe_count].fetch_add(1, std::memory_order_relaxed);
        summary_.fetch_add(1, std::memory_order_relaxed);
    }

    // The rest is for the engine alone.

    void lower(std::uint64_t hash) noexcept {
        stripes_[hash % stripe_count].fetch_sub(1, std::memory_order_release);
        ++lowered_;
    }

    /// Brings the summary up to date, once for many calls of `lower`.
    void publish() noexcept {
        if (lowered_ > 0) {
            summary_.fetch_sub(lowered_, std::memory_order_release);
            lowered_ = 0;
        }
    }

    /// While shut, it lets no read through.
    void set_shut(bool shut) noexcept {
        if (shut) {
            summary_.fetch_or(shut_bit, std::memory_order_release);
        } else {
            summary_.fetch_and(~shut_bit, std::memory_order_release);
        }
    }

private:
    static constexpr std::size_t stripe_count = 8192;
    static constexpr std::uint64_t shut_bit = std::uint64_t{1} << 63U;

    std::vector<std::atomic<std::uint32_t>> stripes_;
    alignas(cache_line_size) std::atomic<std::uint64_t> summary_{0}; ///< At least the stripes' sum.
    alignas(cache_line_size) std::uint64_t lowered_ = 0;
};

} // namespace serial_router::detail
