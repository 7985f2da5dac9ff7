#pragma once

#include <serial_router/testing/detail/linearizer.hpp>
#include <serial_router/testing/detail/shrinker.hpp>
#include <serial_router/testing/history.hpp>
#include <serial_router/testing/timeline.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace serial_router::testing {

enum class Consistency : std::uint8_t {
    /// Each operation on a key seems to take effect at one instant between its start and its end.
    linearizable,
    /// Writes and updates are linearizable, and no read that starts after a write returned sees an
    /// older value. Until then reads may go back and forth. Where a value is written more than
    /// once, a read may be excused by a write of it that starts while an earlier one is open.
    fresh_after_acknowledgement,
};

struct HistoryReport {
    Consistency consistency = Consistency::linearizable;
    Verdict verdict = Verdict::holds;
    std::int64_t key = 0; ///< The lowest that is violated, or else undecided.
    History piece = {};   ///< Operations that prove the violation; none can be spared.

    [[nodiscard]] bool ok() const noexcept { return verdict == Verdict::holds; }

    [[nodiscard]] std::string text() const {
        const std::string property = consistency == Consistency::linearizable
                                         ? "linearizable"
                                         : "fresh after acknowledgement";
        switch (verdict) {
        case Verdict::holds: return "every key is " + property + "\n";
        case Verdict::undecided:
            return "key " + std::to_string(key) +
                   " is undecided: too many concurrent writes repeat the same values\n";
        case Verdict::violated: break;
        }
        return "key " + std::to_string(key) + " is not " + property + ":\n" + timeline(piece);
    }
};

/// Judges each key of `history` by itself. The time is close to linear if the values that are
/// written to a key at about the same time differ; otherwise the problem is NP-complete, and the
/// verdict may be `undecided`. Throws `std::invalid_argument` if an operation ends before it
/// starts.
[[nodiscard]] inline HistoryReport
check_history(std::span<const Operation> history,
              Consistency consistency = Consistency::linearizable) {
    std::vector<const Operation*> sorted;
    sorted.reserve(history.size());
    for (const Operation& operation : history) {
        if (operation.outcome == Outcome::ok && operation.end < operation.start) {
            throw std::invalid_argument("serial_router: an operation ends before it starts: " +
                                        describe(operation));
        }
        sorted.push_back(&operation);
    }
    std::ranges::sort(sorted, {}, [](const Operation* operation) {
        return std::tuple{operation->key, operation->start, operation};
    });

    HistoryReport report{consistency};
    for (auto first = sorted.begin(); first != sorted.end();) {
        const std::int64_t key = (*first)->key;
        const auto last = std::ranges::upper_bound(first, sorted.end(), key, {}, &Operation::key);
        detail::Steps steps = detail::steps_of({std::exchange(first, last), last});
        if (consistency == Consistency::fresh_after_acknowledgement) {
            detail::prolong_reads(steps);
        }
        const Verdict verdict = detail::Linearizer{steps}.run();
        if (verdict > report.verdict) {
            report = {consistency, verdict, key};
        }
        if (verdict == Verdict::violated) {
            for (const detail::Step& step : detail::Shrinker{steps}.shrink()) {
                Operation& shown = report.piece.emplace_back(*step.source);
                if (!step.observes) {
                    shown.kind = OperationKind::write;
                    shown.seen.reset();
                }
            }
            break;
        }
    }
    return report;
}

} // namespace serial_router::testing
