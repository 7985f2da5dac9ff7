#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace serial_router::testing {

/// A row as a history sees it: a number that stands for its value, or no row.
using HistoryValue = std::optional<std::int64_t>;

enum class OperationKind : std::uint8_t {
    read,
    write,  ///< A put or an erase.
    update, ///< An atomic read-modify-write.
};

enum class Outcome : std::uint8_t {
    ok,
    unknown, ///< A write that may take effect at any time after its start, or never.
    refused, ///< It had no effect and gave no result.
};

/// One call on one key. Times are on any one clock; calls that share an instant are concurrent.
struct Operation {
    static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

    std::int64_t key = 0;
    OperationKind kind = OperationKind::read;
    Outcome outcome = Outcome::ok;
    std::uint32_t process = 0; ///< Only labels the timeline.
    std::int64_t start = 0;
    std::int64_t end = never;         ///< Counts only if the outcome is `ok`.
    HistoryValue seen = std::nullopt; ///< What a read gave, or an update's function was given.
    HistoryValue written = std::nullopt;

    [[nodiscard]] bool observes() const noexcept { return kind != OperationKind::write; }
    [[nodiscard]] bool writes() const noexcept { return kind != OperationKind::read; }

    friend bool operator==(const Operation&, const Operation&) = default;
};

/// Operations in any order, so that histories merge by concatenation. Every key starts with no row.
using History = std::vector<Operation>;

/// What a check makes of a history, from best to worst.
enum class Verdict : std::uint8_t {
    holds,
    undecided, ///< Too many concurrent writes repeat the same values.
    violated,
};

} // namespace serial_router::testing
