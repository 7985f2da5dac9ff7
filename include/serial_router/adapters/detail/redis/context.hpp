#pragma once

#include <serial_router/adapters/detail/redis/attachment.hpp>
#include <serial_router/adapters/detail/redis/inline_strand.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>
#include <serial_router/event.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

using Callers = std::vector<std::shared_ptr<Attachment>>;

/// What the connections of one dispatcher share. They all run on its strand, `turns`.
struct Context {
    /// How long a server may leave a call unanswered before it counts as down for everybody.
    [[nodiscard]] std::chrono::milliseconds patience() const {
        std::chrono::milliseconds longest{};
        for (const auto& caller : callers) {
            longest = std::max(longest, caller->timeout());
        }
        return longest;
    }

    /// Later, because a listener may call back into the cache.
    void report(Callers listeners, Event event) const {
        turns->run(
            [listeners = std::move(listeners), event = std::move(event)] {
                for (const auto& listener : listeners) {
                    listener->report(event);
                }
            },
            Start::later);
    }

    void report_fault(Callers listeners, const std::string& message) const {
        report(std::move(listeners), {EventKind::cache_error, message, unavailable(message)});
    }

    /// From half of `pause` to all of it, so that a fleet does not reconnect in step.
    [[nodiscard]] Clock::duration jittered(Clock::duration pause) {
        const auto half = pause.count() / 2;
        return Clock::duration{half + std::uniform_int_distribution<Clock::rep>(0, half)(random)};
    }

    std::shared_ptr<TurnQueue> turns;
    Settings settings;
    std::shared_ptr<Tracker> tracker; ///< Null without a near cache.
    Callers callers = {};
    std::minstd_rand random{std::random_device{}()};
};

[[nodiscard]] inline std::string no_reply(std::chrono::milliseconds limit) {
    return "timed out: no reply within " + std::to_string(limit.count()) + " ms";
}

} // namespace serial_router::detail::redis
