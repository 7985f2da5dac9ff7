#pragma once

#include <cstddef>
#include <string>

namespace serial_router {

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
};

} // namespace serial_router
