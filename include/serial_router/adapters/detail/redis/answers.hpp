#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/reply.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

/// A row that got an error in place of an answer.
struct Refusal {
    std::size_t row;
    std::string_view error;
};

/// Gives `operation` what one command answered in the items from `begin` to `end`. Returns the
/// error that it got instead, if any.
[[nodiscard]] inline std::string_view take_answers(const Call& call, const Call::Command& command,
                                                   std::size_t begin, std::size_t end,
                                                   Operation& operation) {
    using Kind = Answer::Kind;
    const Reply& reply = call.reply;
    const Verb verb = operation.verb;
    const auto answer = [&](std::size_t index, Kind kind) {
        operation.answers[call.rows[command.first + index]] = {kind, reply[begin + index], &call};
    };
    if (begin < end && reply.kind(begin) == Reply::Kind::error) {
        const std::string_view error = reply[begin];
        const bool other_type = error.starts_with("WRONGTYPE");
        if ((verb == Verb::read && other_type) ||
            (verb == Verb::lease && (other_type || error.starts_with("OOM")))) {
            answer(0, Kind::obstructed);
            return {};
        }
        return error;
    }
    if (verb == Verb::scan ? begin == end
                           : end - begin != (has_results(verb) ? command.count : 0)) {
        return "the reply has an unexpected form";
    }
    // A lease that was placed or found under an epoch that had ended proves nothing.
    if (verb == Verb::read || (has_results(verb) && call.sent_in == call.epoch)) {
        for (std::size_t index = 0; index < command.count; ++index) {
            answer(index, reply.kind(begin + index) == Reply::Kind::text ? Kind::text : Kind::null);
        }
    }
    return {};
}

/// Gives `operation` the call's answers, which point into it, and returns the other rows.
[[nodiscard]] inline std::vector<Refusal> take_answers(const Call& call, Operation& operation) {
    using Gives = Call::Command::Gives;
    std::vector<Refusal> refusals;
    std::size_t begin = 0;
    for (std::size_t number = 0; number < call.commands.size(); ++number) {
        const Call::Command& command = call.commands[number];
        const std::size_t end = call.reply.end_of(number);
        if (command.gives == Gives::answers) {
            const std::string_view error = take_answers(call, command, begin, end, operation);
            for (std::size_t index = 0; !error.empty() && index < command.count; ++index) {
                refusals.push_back({call.rows[command.first + index], error});
            }
        } else if (command.gives == Gives::ttl && begin < end) {
            const std::size_t row = call.rows[command.first];
            const std::string_view text = call.reply[begin];
            operation.answers[row].ttl =
                std::chrono::milliseconds{whole_number<std::uint32_t>(text).value_or(0)};
            // A redirect is the read's too. These would switch the near cache off in silence.
            if (text.starts_with("NOPERM") || text.starts_with("ERR")) {
                refusals.push_back({row, text});
            }
        }
        begin = end;
    }
    return refusals;
}

} // namespace serial_router::detail::redis
