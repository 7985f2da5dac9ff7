#pragma once

#include <serial_router/detail/time.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

#ifdef __linux__
#include <ctime>
#endif

namespace serial_router::detail::memory {

/// Time on a monotonic clock, since its epoch.
using Instant = std::chrono::nanoseconds;

#ifdef __linux__

inline Instant exact_now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return std::chrono::seconds{time.tv_sec} + Instant{time.tv_nsec};
}

/// The present or a little later, at a fraction of the cost of `exact_now`. The coarse clock lags
/// by one timer tick, 10 ms at most; this allows it a whole second.
inline Instant now_or_later() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return std::chrono::seconds{time.tv_sec + 2};
}

#else

inline Instant exact_now() noexcept {
    return std::chrono::steady_clock::now().time_since_epoch();
}

inline Instant now_or_later() noexcept {
    return exact_now();
}

#endif

/// When a positive `ttl` that starts `now` ends.
inline Instant expiry_after(Instant now, std::chrono::milliseconds ttl) noexcept {
    return after(TimePoint{now}, ttl).time_since_epoch();
}

/// An entry's expiry and how often it was read lately, in one word, because small slots make hits
/// fast. The expiry never changes. The count is a hint, so racing updates may overwrite each other.
class Stamp {
public:
    explicit Stamp(Instant expiry) noexcept : word_{expiry.count() & ~max_uses} {}
    Stamp(const Stamp& other) noexcept : word_{other.load()} {}
    Stamp& operator=(const Stamp&) = delete;
    ~Stamp() = default;

    [[nodiscard]] bool expired_at(Instant time) const noexcept {
        return time.count() >= (load() & ~max_uses);
    }

    [[nodiscard]] bool used() const noexcept { return (load() & max_uses) != 0; }

    /// Writes nothing once the count is full, so readers of a hot key share its cache line.
    void add_use() noexcept {
        if (const auto word = load(); (word & max_uses) != max_uses) {
            store(word + 1);
        }
    }

    void drop_use() noexcept {
        if (const auto word = load(); (word & max_uses) != 0) {
            store(word - 1);
        }
    }

    void drop_all_uses() noexcept { store(load() & ~max_uses); }

private:
    static constexpr std::int64_t max_uses = 0b11;

    [[nodiscard]] std::int64_t load() const noexcept {
        return word_.load(std::memory_order_relaxed);
    }
    void store(std::int64_t word) noexcept { word_.store(word, std::memory_order_relaxed); }

    std::atomic<std::int64_t> word_;
};

} // namespace serial_router::detail::memory
