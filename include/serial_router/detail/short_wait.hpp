#pragma once

#include <serial_router/detail/thread_slot.hpp>
#include <serial_router/detail/time.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <thread>

namespace serial_router::detail {

/// Stays awake through waits that have lately been short. To sleep and be woken costs tens of
/// microseconds, more than many a store call, and a lone call would pay that twice.
///
/// Only so many threads spin here at once, and they yield as they do. A spin that runs out, because
/// the wait was long or the cores are busy, doubles the number of waits that then go without. These
/// counts decide nothing but speed, so threads may race on them.
class alignas(cache_line_size) ShortWait {
public:
    static constexpr std::chrono::microseconds longest_spin{100};

    explicit ShortWait(int most_spinners) noexcept : seats_(most_spinners) {}

    /// Says whether `is_over` came true. If not, the caller must wait in its usual way.
    template <std::predicate IsOver>
    bool spin_until(IsOver is_over) {
        if (is_over()) {
            return true;
        }
        if (const int skips = skips_left_.load(relaxed); skips > 0) {
            skips_left_.store(skips - 1, relaxed);
            return false;
        }
        const Seat seat(seats_);
        if (!seat.taken) {
            return false;
        }
        const int backoff = backoff_.load(relaxed);
        const TimePoint limit = Clock::now() + longest_spin;
        for (std::this_thread::yield(); Clock::now() < limit; std::this_thread::yield()) {
            if (is_over()) {
                backoff_.store(backoff / 2, relaxed);
                return true;
            }
        }
        skips_left_.store(backoff, relaxed);
        backoff_.store(std::min((2 * backoff) + 1, most_skips), relaxed);
        return false;
    }

private:
    static constexpr int most_skips = 255;
    static constexpr std::memory_order relaxed = std::memory_order_relaxed;

    struct Seat {
        explicit Seat(std::atomic<int>& free_seats) noexcept
            : seats(&free_seats), taken(free_seats.fetch_sub(1, relaxed) > 0) {}
        Seat(const Seat&) = delete;
        Seat& operator=(const Seat&) = delete;
        ~Seat() { seats->fetch_add(1, relaxed); }

        std::atomic<int>* seats;
        bool taken;
    };

    std::atomic<int> seats_;
    std::atomic<int> skips_left_{0};
    std::atomic<int> backoff_{0};
};

} // namespace serial_router::detail
