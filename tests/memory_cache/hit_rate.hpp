#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace memory_test {

/// Reads through the cache, and gives whether it was a hit.
template <class Cache>
bool read_through(Cache& cache, std::int64_t key) {
    if (cache.get(key)) {
        return true;
    }
    cache.set(key, {key}, std::chrono::hours{1});
    return false;
}

/// After every 1,000 of the `reads` comes a scan of new keys, which does not count.
template <class Cache>
double hit_rate(Cache cache, const std::vector<std::int64_t>& reads, int scan_length) {
    double hits = 0;
    std::int64_t scanned = -1;
    for (std::size_t step = 0; step < reads.size(); ++step) {
        hits += read_through(cache, reads[step]) ? 1 : 0;
        for (int left = step % 1'000 == 999 ? scan_length : 0; left > 0; --left) {
            read_through(cache, scanned--);
        }
    }
    return hits / static_cast<double>(reads.size());
}

} // namespace memory_test
