#pragma once

#include <serial_router/testing/history.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace serial_router::testing {

/// Such as "process 2: update 10 -> 9".
[[nodiscard]] inline std::string describe(const Operation& operation) {
    const auto name = [](const HistoryValue& value) {
        return value ? std::to_string(*value) : "no row";
    };
    std::string text = "process " + std::to_string(operation.process) + ": ";
    switch (operation.kind) {
    case OperationKind::read: return text + "read " + name(operation.seen);
    case OperationKind::write: return text + "write " + name(operation.written);
    case OperationKind::update: break;
    }
    return text + "update " + name(operation.seen) + " -> " + name(operation.written);
}

/// One line for each operation, with a bar that shows the order of starts and ends, not their
/// distance. A bar that ends in `?` has an unknown outcome.
[[nodiscard]] inline std::string timeline(std::span<const Operation> operations) {
    const auto end_of = [](const Operation& operation) {
        return operation.outcome == Outcome::unknown ? Operation::never : operation.end;
    };
    std::vector<std::int64_t> times;
    std::size_t label_width = 0;
    for (const Operation& operation : operations) {
        times.insert(times.end(), {operation.start, end_of(operation)});
        label_width = std::max(label_width, describe(operation).size());
    }
    std::ranges::sort(times);
    times.erase(std::unique(times.begin(), times.end()), times.end());
    const auto column = [&](std::int64_t time) {
        return label_width + 2 +
               2 * static_cast<std::size_t>(std::ranges::lower_bound(times, time) - times.begin());
    };

    std::string text;
    for (const Operation& operation : operations) {
        const bool unknown = operation.outcome == Outcome::unknown;
        std::string line = describe(operation);
        line.resize(column(operation.start), ' ');
        line += '[';
        line.resize(column(end_of(operation)) + 1, '-');
        line += unknown ? '?' : ']';
        line.resize(column(times.back()) + 4, ' ');
        line.append(std::to_string(operation.start)).append(" to ");
        line.append(unknown ? "unknown" : std::to_string(operation.end));
        text.append(line).append("\n");
    }
    return text;
}

} // namespace serial_router::testing
