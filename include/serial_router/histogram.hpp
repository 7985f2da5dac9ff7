#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace serial_router {

/// Counts values by powers of two. A bucket holds those above the last one's limit, up to its own.
struct Histogram {
    static constexpr std::size_t bucket_count = 27;

    /// 1, 2, 4 and so on. The last bucket also holds whatever is larger.
    [[nodiscard]] static constexpr std::uint64_t limit(std::size_t bucket) noexcept {
        return std::uint64_t{1} << bucket;
    }

    constexpr void add(std::uint64_t value) noexcept {
        const auto bucket = static_cast<std::size_t>(std::bit_width(value > 0 ? value - 1 : 0));
        ++buckets[bucket < bucket_count ? bucket : bucket_count - 1];
        ++count;
        sum += value;
    }

    /// The limit of the bucket that holds that quantile, such as 0.99. Zero if it is empty.
    [[nodiscard]] constexpr std::uint64_t quantile(double fraction) const noexcept {
        std::uint64_t seen = 0;
        for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
            seen += buckets[bucket];
            if (seen > 0 && static_cast<double>(seen) >= fraction * static_cast<double>(count)) {
                return limit(bucket);
            }
        }
        return 0;
    }

    std::array<std::uint64_t, bucket_count> buckets{};
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
};

} // namespace serial_router
