#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace serial_router {

/// Keeps decoded copies of Redis entries in the process. Redis says when one is out of date, and
/// one round trip for each batch of reads proves that it has said all, so reads stay linearizable.
struct NearCache {
    /// The most copies that one cache keeps: 1 to a billion.
    std::size_t max_entries = 100'000;
    /// The most bytes of values that it keeps, counted as they are encoded.
    std::size_t max_bytes = std::size_t{64} << 20U;
    /// If set, reads are no longer linearizable: they skip the round trip while the last one is
    /// younger than this, and so may miss another router's write for that long. 1 ms to an hour.
    std::optional<std::chrono::milliseconds> max_staleness = std::nullopt;
};

/// What a Redis URL does not say. A senseless value is `std::invalid_argument`. New members are
/// only ever appended.
struct RedisOptions {
    /// A value that encodes to more bytes is served from the store and not cached. At most 256 MiB.
    std::size_t max_value_size = std::size_t{1} << 20U;
    /// For `rediss://`: a PEM file of the authorities to trust, in place of the system's.
    std::string ca_file{};
    /// For `rediss://`: PEM files of the client's certificate chain and its unencrypted key, for a
    /// server that asks for them.
    std::string certificate_file{};
    std::string private_key_file{};
    std::optional<NearCache> near_cache = std::nullopt;
    /// For `redis+sentinel://`: what the sentinels ask for. The URL's are for the primary.
    std::string sentinel_user{};
    std::string sentinel_password{};
};

} // namespace serial_router
