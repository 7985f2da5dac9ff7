#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace serial_router::testing {

/// What a conformance check works with. It overwrites and erases these keys, and nothing else may
/// touch them meanwhile. Keys and values are distinct; awkward ones make a better check.
template <class Key, class Value>
struct Samples {
    std::array<Key, 4> keys;
    std::array<Value, 3> values;
};

/// A slow machine can make a check miss a race, but never makes it fail a correct adapter.
struct ConformanceOptions {
    /// Checks only the clauses whose names contain this.
    std::string only = {};
    /// How long a write is kept open for a rival call to slip into it.
    std::chrono::milliseconds overlap{100};
    /// How long the adapter may take to reach its server, and to stop after `detach`.
    std::chrono::milliseconds patience{30'000};
    /// For a shared cache: saves the server's data and restarts it from them. If unset, the
    /// clause on snapshots is not checked.
    std::function<void()> restart_from_snapshot = nullptr;
};

struct BrokenClause {
    std::string clause;
    std::string evidence;
};

struct ConformanceReport {
    std::vector<std::string> checked; ///< The clauses that apply to the adapter's members.
    std::vector<BrokenClause> broken;

    [[nodiscard]] bool ok() const noexcept { return broken.empty(); }

    [[nodiscard]] bool breaks(std::string_view clause) const {
        return std::ranges::find(broken, clause, &BrokenClause::clause) != broken.end();
    }

    [[nodiscard]] std::string text() const {
        std::string text = std::to_string(broken.size()) + " of " + std::to_string(checked.size()) +
                           " clauses broken\n";
        for (const auto& [clause, evidence] : broken) {
            text.append("- ").append(clause).append(": ").append(evidence).append("\n");
        }
        return text;
    }
};

} // namespace serial_router::testing
