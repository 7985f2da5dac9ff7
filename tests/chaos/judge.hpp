#pragma once

#include "chaos/crew.hpp"

#include <serial_router/testing/history_checker.hpp>

#include <cstdint>

namespace chaos {

using serial_router::testing::Consistency;

/// What a history held. A call counts once for each of its keys.
struct Tally {
    std::int64_t reads = 0;
    std::int64_t acknowledged = 0;
    std::int64_t unknown = 0;
    std::int64_t refused = 0;
    std::int64_t counted = 0; ///< The sum of the counters' totals in the store.
};

/// Stops the crew, and fails the test unless
/// - the merged history, followed by a read of each row in the store, has `consistency`;
/// - each counter's total is that of its acknowledged updates, plus some of unknown outcome;
/// - a new router on the same cache reads exactly what the store holds.
Tally judge(Crew& crew, Consistency consistency);

} // namespace chaos
