#pragma once

#include <serial_router/adapters/detail/redis/entry_format.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/reply.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace serial_router::detail::redis {

/// Commands that are sent together, once, to one server, and their replies: some rows of an
/// operation, or a question of the connection's own.
struct Call {
    /// What one command's reply is, and for which elements of `rows`.
    struct Command {
        enum class Gives : std::uint8_t { answers, ttl, nothing };

        std::size_t first;
        std::size_t count;
        Gives gives;
    };

    OperationPtr operation; ///< Null once it has heard the outcome.
    std::vector<std::size_t> rows;
    int refusals = 0;    ///< How often a server has declined to run these rows.
    bool asking = false; ///< It follows an ASK.
    Clock::time_point started;

    Clock::time_point sent;
    Epoch sent_in{}; ///< The epoch that its entries and leases were given.
    std::vector<Command> commands;
    std::size_t replies_due = 0;
    std::size_t items_noticed = 0; ///< By the watchdog.

    Reply reply;
    Epoch epoch{}; ///< The epoch in which the reply was read.
    const Tracker::Source* source = nullptr;
};

using CallPtr = std::shared_ptr<Call>;

} // namespace serial_router::detail::redis
