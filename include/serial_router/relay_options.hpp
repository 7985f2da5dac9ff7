#pragma once

#include <chrono>
#include <cstddef>

namespace serial_router {

struct RelayOptions {
    /// Deletes asked of the source at a time, up to a million.
    std::size_t max_batch = 1024;
    /// The router's reads bypass the cache while a delete is known to have waited longer than this.
    std::chrono::milliseconds max_lag{1'000};
    /// The router's own deletes that may wait for a `RetryQueue` that is slow or out of reach.
    std::size_t max_buffered = 100'000;
};

} // namespace serial_router
