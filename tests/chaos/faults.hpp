#pragma once

#include "chaos/crew.hpp"
#include "support/postgres_server.hpp"

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace chaos {

/// The workers' `mark_ttl`, by which faults are long or short.
inline constexpr std::chrono::milliseconds mark_ttl{2'000};

/// What a fault may strike.
struct Target {
    Worker& worker; ///< No other fault strikes it at the same time.
    support::RedisServer& redis;
    support::PostgresServer& postgres;
    std::uint32_t chance; ///< A random number.
};

/// Two faults that reserve the same server never overlap.
enum class Reserves : std::uint8_t { nothing, redis, postgres };

struct Fault {
    std::string_view name;
    /// Returns once the fault is healed.
    void (*strike)(const Target&);
    Reserves reserves = Reserves::nothing;
};

/// Under these every commit lands while its mark is live, so reads must be linearizable.
std::vector<Fault> faults_that_keep_marks();

/// Under these a mark may be gone before its commit lands, but its writer lives to delete the entry
/// before it acknowledges. Reads must be fresh after acknowledgement.
std::vector<Fault> faults_that_lose_marks();

} // namespace chaos
