#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <vector>

namespace bench {

/// The sample that `fraction` of the samples do not exceed (nearest rank): 0.99 gives the p99.
inline double percentile(std::vector<double> samples, double fraction) {
    if (samples.empty()) {
        throw std::invalid_argument{"a percentile needs at least one sample"};
    }
    const auto count = static_cast<double>(samples.size());
    const auto rank = std::clamp(std::ceil(fraction * count), 1.0, count);
    const auto nth = samples.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
    std::nth_element(samples.begin(), nth, samples.end());
    return *nth;
}

inline double median(const std::vector<double>& samples) {
    return percentile(samples, 0.5);
}

} // namespace bench
