#pragma once

#include <serial_router/testing/history.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::testing::detail {

/// An operation on one key, with its values numbered from 0, which is "no row".
struct Step {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint32_t seen = 0;
    std::uint32_t written = 0;
    bool observes = false;
    bool writes = false;
    bool optional = false; ///< It may never have taken effect. Its end is `never`.
    const Operation* source = nullptr;
};

/// The steps of one key, in the order of their starts.
using Steps = std::vector<Step>;

inline std::size_t count_values(std::span<const Step> steps) {
    std::uint32_t highest = 0;
    for (const Step& step : steps) {
        highest = std::max({highest, step.seen, step.written});
    }
    return std::size_t{highest} + 1;
}

/// Numbers the values that `value_of(step, is_written)` gives, leaving 0 to `no_row`.
template <class Value>
void number_values(Steps& steps, const Value& no_row, const auto& value_of) {
    std::vector<std::pair<Value, std::uint32_t*>> uses;
    uses.reserve(steps.size());
    for (Step& step : steps) {
        const Value seen = step.observes ? value_of(step, false) : no_row;
        const Value written = step.writes ? value_of(step, true) : no_row;
        for (auto use : {std::pair{seen, &step.seen}, std::pair{written, &step.written}}) {
            *use.second = 0;
            if (use.first != no_row) {
                uses.push_back(use);
            }
        }
    }
    std::ranges::sort(uses, {}, &std::pair<Value, std::uint32_t*>::first);
    std::uint32_t number = 0;
    for (std::size_t i = 0; i < uses.size(); ++i) {
        number += i == 0 || uses[i].first != uses[i - 1].first ? 1U : 0U;
        *uses[i].second = number;
    }
}

/// `operations` are of one key, in the order of their starts.
inline Steps steps_of(std::span<const Operation* const> operations) {
    Steps steps;
    steps.reserve(operations.size());
    for (const Operation* operation : operations) {
        const bool optional = operation->outcome == Outcome::unknown;
        // An update that changes nothing is a read to everybody else.
        const bool writes = operation->writes() &&
                            !(operation->observes() && operation->seen == operation->written);
        if (operation->outcome != Outcome::refused && (writes || !optional)) {
            steps.push_back({operation->start, optional ? Operation::never : operation->end, 0, 0,
                             operation->observes(), writes, optional, operation});
        }
    }
    number_values(steps, HistoryValue{}, [](const Step& step, bool is_written) {
        return is_written ? step.source->written : step.source->seen;
    });
    return steps;
}

/// Turns freshness after acknowledgement into linearizability. A read that lasts until its value's
/// write has returned can no longer force that write on other reads any earlier.
inline void prolong_reads(Steps& steps) {
    struct Write {
        std::int64_t start;
        std::int64_t latest_end; ///< Of this write and the earlier ones of its value.
    };
    std::vector<std::vector<Write>> writes_of(count_values(steps));
    for (const Step& step : steps) {
        if (step.writes) {
            auto& writes = writes_of[step.written];
            writes.push_back({step.start, writes.empty()
                                              ? step.end
                                              : std::max(step.end, writes.back().latest_end)});
        }
    }
    for (Step& step : steps) {
        if (!step.source->writes()) {
            const auto& writes = writes_of[step.seen];
            const auto later = std::ranges::upper_bound(writes, step.end, {}, &Write::start);
            if (later != writes.begin()) {
                step.end = std::max(step.end, std::prev(later)->latest_end);
            }
        }
    }
}

/// An optional write did take effect if it alone can explain a step that did.
inline Steps with_evident_writes_required(Steps steps) {
    struct Writes {
        std::size_t count = 0;
        Step* last = nullptr;
    };
    std::vector<Writes> writes_of(count_values(steps));
    writes_of.front().count = 1; // The key's first state.
    for (Step& step : steps) {
        if (step.writes) {
            writes_of[step.written] = {writes_of[step.written].count + 1, &step};
        }
    }
    for (const Step& first : steps) {
        for (const Step* step = &first; step->observes && !step->optional;) {
            const auto [count, write] = writes_of[step->seen];
            if (count != 1 || write == nullptr || !write->optional) {
                break;
            }
            write->optional = false;
            step = write;
        }
    }
    return steps;
}

} // namespace serial_router::testing::detail
