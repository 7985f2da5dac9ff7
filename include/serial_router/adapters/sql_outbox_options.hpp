#pragma once

#include <chrono>

namespace serial_router {

struct SqlOutboxOptions {
    /// How often a relay looks for changes. On PostgreSQL it does so only while they keep coming,
    /// and otherwise sleeps until it is notified.
    std::chrono::milliseconds poll_interval{20};
    /// How long a batch is left to the relay that claimed it, before another of its group takes it.
    std::chrono::milliseconds redeliver_after{2'000};
    /// How long deletes are kept for a cache that has no relay. If it comes back later, it is
    /// cleared. A relay renews this, and checks the triggers, twelve times as often.
    std::chrono::milliseconds retention{60'000};
};

} // namespace serial_router
