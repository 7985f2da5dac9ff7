#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace bench {

/// Differs from run to run, so that nothing can be tuned to one input.
inline std::uint64_t fresh_seed() {
    std::random_device device;
    return (std::uint64_t{device()} << 32U) | device();
}

enum class Popularity : std::uint8_t { uniform, zipf };

inline std::string to_string(Popularity popularity) {
    return popularity == Popularity::zipf ? "Zipf 0.99" : "uniform";
}

/// Draws keys from 0 to `key_count - 1`. Which keys are the popular ones is random, and the same in
/// all streams of one source.
class KeySource {
public:
    KeySource(Popularity popularity, std::size_t key_count, std::uint64_t seed = fresh_seed())
        : random_{seed}, keys_by_rank_(key_count),
          rank_{key_count, 0.5, static_cast<double>(key_count) + 0.5, [popularity](double rank) {
                    return popularity == Popularity::zipf ? std::pow(rank, -0.99) : 1.0;
                }} {
        std::iota(keys_by_rank_.begin(), keys_by_rank_.end(), 0);
        std::shuffle(keys_by_rank_.begin(), keys_by_rank_.end(), random_);
    }

    /// Draw streams before the clock starts: a draw costs more than a cache hit.
    std::vector<std::int64_t> stream(std::size_t length) {
        std::vector<std::int64_t> keys(length);
        std::generate(keys.begin(), keys.end(), [this] { return keys_by_rank_[rank_(random_)]; });
        return keys;
    }

private:
    std::mt19937_64 random_;
    std::vector<std::int64_t> keys_by_rank_;
    std::discrete_distribution<std::size_t> rank_;
};

} // namespace bench
