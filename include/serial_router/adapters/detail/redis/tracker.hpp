#pragma once

#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/adapters/redis_options.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

/// Knows which local copies are still good, without knowing the copies. Thread-safe.
///
/// Each invalidation takes the next tick of a counter, and leaves it in a cell that the key's hash
/// picks. A copy carries the tick from before its read was *sent*, and is good until its cell or
/// its source has a later one. So it does not matter whether an invalidation comes before the
/// reply, after it, or while the value is being decoded. Keys that share a cell only cost each
/// other a read.
class Tracker {
public:
    /// A connection that copies come from.
    struct Source {
        std::atomic<std::uint64_t> dropped_at{0};
        /// Every invalidation that the server issued before this has been taken in.
        std::atomic<Clock::time_point> complete_until{Clock::time_point::min()};
    };

    struct Stamp {
        const Source* source = nullptr;
        std::uint64_t tick = 0;
        std::size_t cell = 0;
    };

    explicit Tracker(std::size_t max_entries)
        : cells_(std::bit_ceil(std::clamp(2 * max_entries, fewest_cells, most_cells))) {}

    [[nodiscard]] std::uint64_t now() const noexcept { return tick_.load(); }

    [[nodiscard]] std::size_t cell_of(std::string_view key) const noexcept {
        return std::hash<std::string_view>{}(key) & (cells_.size() - 1);
    }

    [[nodiscard]] bool is_good(const Stamp& stamp) const noexcept {
        return cells_[stamp.cell].load() <= stamp.tick &&
               stamp.source->dropped_at.load() <= stamp.tick;
    }

    void invalidate(std::string_view key) noexcept { cells_[cell_of(key)].store(++tick_); }
    void drop(Source& source) noexcept { source.dropped_at.store(++tick_); }

    /// Sources are reused and never freed, since copies point to them.
    [[nodiscard]] Source& take_source() {
        const std::lock_guard lock(mutex_);
        if (spare_.empty()) {
            spare_.reserve(sources_.size() + 1);
            return sources_.emplace_back();
        }
        Source& source = *spare_.back();
        spare_.pop_back();
        return source;
    }

    void give_back(Source& source) noexcept {
        drop(source);
        const std::lock_guard lock(mutex_);
        spare_.push_back(&source);
    }

private:
    static constexpr std::size_t fewest_cells = std::size_t{1} << 14U;
    static constexpr std::size_t most_cells = std::size_t{1} << 23U;

    std::vector<std::atomic<std::uint64_t>> cells_;
    std::atomic<std::uint64_t> tick_{0};
    std::mutex mutex_;
    std::deque<Source> sources_;
    std::vector<Source*> spare_;
};

/// Null without a near cache.
[[nodiscard]] inline std::shared_ptr<Tracker> make_tracker(const std::optional<NearCache>& limits) {
    return limits ? std::make_shared<Tracker>(limits->max_entries) : nullptr;
}

} // namespace serial_router::detail::redis
