#pragma once

#include <boost/config.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <new>

namespace serial_router::detail {

inline constexpr std::size_t cache_line_size = 64;

/// Numbers the live threads from zero. A number is reused once its thread has ended, and all that
/// the old holder did happens before the new one gets it.
class ThreadNumbers {
public:
    static constexpr std::size_t limit = 2048;
    /// The number of a thread that has not claimed one, found none free, or is ending.
    static constexpr std::size_t none = limit;

    /// Never inlined: a compiler may keep a thread-local's address across a stackful coroutine's
    /// move to another thread.
    [[nodiscard]] BOOST_NOINLINE static std::size_t current() noexcept { return number_; }

    /// Gives the calling thread a number. Each thread gets one attempt.
    BOOST_NOINLINE static std::size_t claim() noexcept {
        if (!has_claimed_) {
            has_claimed_ = true;
            thread_local const Claim claim;
        }
        return number_;
    }

    /// Shared libraries may each have a copy of this class, whose numbers clash. This tells the
    /// copies apart.
    [[nodiscard]] static const void* identity() noexcept { return &taken_; }

private:
    struct Claim {
        Claim() noexcept {
            for (std::size_t number = 0; number < limit; ++number) {
                if (!taken_[number].load(std::memory_order_relaxed) &&
                    !taken_[number].exchange(true, std::memory_order_acquire)) {
                    number_ = number;
                    return;
                }
            }
        }
        Claim(const Claim&) = delete;
        Claim& operator=(const Claim&) = delete;
        ~Claim() {
            if (number_ != none) {
                taken_[number_].store(false, std::memory_order_release);
                number_ = none;
            }
        }
    };

    static inline constinit std::array<std::atomic<bool>, limit> taken_{};
    static inline constinit thread_local std::size_t number_ = none;
    static inline constinit thread_local bool has_claimed_ = false;
};

/// A `Slot` for each thread, on a cache line of its own, allocated on first use. A slot outlives
/// its thread and passes to a later one as it was left.
template <class Slot>
class ThreadSlots {
public:
    ThreadSlots() = default;
    ThreadSlots(const ThreadSlots&) = delete;
    ThreadSlots& operator=(const ThreadSlots&) = delete;
    ~ThreadSlots() {
        for (const auto& block : blocks_) {
            delete block.load(std::memory_order_relaxed);
        }
    }

    /// The calling thread's slot, or null if it cannot have one: callers need a slower way too.
    [[nodiscard]] Slot* mine() noexcept {
        const std::size_t number = ThreadNumbers::current();
        // Sequentially consistent, so that a `for_each` ordered after a use of the slot finds it.
        Block* block = blocks_[number / block_size].load();
        if (block != nullptr && numbering_ == ThreadNumbers::identity()) [[likely]] {
            return &(*block)[number % block_size].slot;
        }
        return claim();
    }

    /// Visits every slot that was ever handed out, and some that were not.
    template <class Visitor>
    void for_each(Visitor visit) const {
        for (const auto& entry : blocks_) {
            if (const Block* block = entry.load()) {
                for (const Line& line : *block) {
                    visit(line.slot);
                }
            }
        }
    }

private:
    static constexpr std::size_t block_size = 32;

    struct alignas(cache_line_size) Line {
        Slot slot{};
    };
    using Block = std::array<Line, block_size>;

    BOOST_NOINLINE Slot* claim() noexcept {
        const std::size_t number = ThreadNumbers::claim();
        if (number == ThreadNumbers::none || numbering_ != ThreadNumbers::identity()) {
            return nullptr;
        }
        std::atomic<Block*>& entry = blocks_[number / block_size];
        Block* block = entry.load();
        if (block == nullptr) {
            auto* fresh = new (std::nothrow) Block;
            if (fresh == nullptr) {
                return nullptr;
            }
            if (entry.compare_exchange_strong(block, fresh)) {
                block = fresh;
            } else {
                delete fresh;
            }
        }
        return &(*block)[number % block_size].slot;
    }

    const void* numbering_ = ThreadNumbers::identity();
    /// The last stays null: it is where `ThreadNumbers::none` leads.
    std::array<std::atomic<Block*>, (ThreadNumbers::limit / block_size) + 1> blocks_{};
};

} // namespace serial_router::detail
