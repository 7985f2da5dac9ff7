#pragma once

#include <chrono>
#include <string>

namespace serial_router {

struct SqlOptions {
    /// The longest that a statement may run or wait for a lock, and that a transaction may sit
    /// idle. A router lowers it to a quarter of its `mark_ttl`.
    std::chrono::milliseconds timeout{5'000};
    /// SQL that each new connection runs first, such as `PRAGMA` or `SET` statements.
    std::string on_connect = {};
};

} // namespace serial_router
