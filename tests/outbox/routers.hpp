#pragma once

#include "outbox/fixture.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

#include <serial_router/adapters/redis.hpp>
#include <serial_router/relay.hpp>
#include <serial_router/serial_router.hpp>

#include <algorithm>

namespace outbox_test {

using Redis = sr::RedisCache<long, long>;
using RedisRouter = sr::SerialRouter<long, Stock, Redis>;

/// Nothing expires or times out during a case, so only a delete can refresh an entry.
inline sr::Options timeless() {
    return {.read_wait = 2min,
            .timeout = 2min,
            .ttl = 24h,
            .mark_ttl = 1h,
            .on_cache_down = sr::OnCacheDown::write_anyway,
            .lease_ttl = 1h,
            .cache_timeout = 1min};
}

/// Whether the router reads `units` for each of the skus 1 to `last`.
template <class Router>
bool reads_all(Router& router, long last, long units) {
    const Skus skus = skus_through(last);
    return std::ranges::all_of(router.get_many(std::vector(skus.begin(), skus.end())),
                               [&](const std::optional<long>& row) { return row == units; });
}

/// The same, and from its cache.
template <class Router>
bool hits_all(Router& router, long last, long units) {
    const auto hits = router.stats().hits;
    return reads_all(router, last, units) && static_cast<long>(router.stats().hits - hits) == last;
}

} // namespace outbox_test
