#pragma once

#include "world.hpp"

namespace simulation {

/// Holds a finished run's accesses to its row of the promise, and to the store's own log.
void judge(World& world);

} // namespace simulation
