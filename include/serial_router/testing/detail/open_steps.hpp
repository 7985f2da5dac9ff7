#pragma once

#include <serial_router/testing/detail/register_history.hpp>

#include <boost/container/small_vector.hpp>
#include <boost/dynamic_bitset/dynamic_bitset.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::testing::detail {

using SlotSet = boost::dynamic_bitset<std::uint64_t>;

/// A sweep's view of one key's steps: those that are open, by value and by a small reusable *slot*,
/// and what those that have yet to start will need.
class OpenSteps {
public:
    using Index = std::uint32_t;
    static constexpr Index none = std::numeric_limits<Index>::max();

    explicit OpenSteps(std::span<const Step> steps)
        : steps_(steps), values_(count_values(steps)), notes_(steps.size()) {
        for (auto index = static_cast<Index>(steps.size()); index-- > 0;) {
            const Step& step = steps[index];
            if (step.writes) {
                notes_[index].next_write = std::exchange(values_[step.written].next_write, index);
            }
            if (step.observes) {
                Value& value = values_[step.seen];
                notes_[index].most_urgent = value.most_urgent;
                if (value.most_urgent == none || urgency(index) < urgency(value.most_urgent)) {
                    value.most_urgent = index;
                }
            }
        }
    }

    /// When to close each step, in order. An optional write is of no use after its last observer.
    [[nodiscard]] std::vector<std::pair<std::int64_t, Index>> ends() const {
        std::vector<std::int64_t> last_seen(values_.size(),
                                            std::numeric_limits<std::int64_t>::min());
        for (const Step& step : steps_) {
            if (step.observes) {
                last_seen[step.seen] = std::max(last_seen[step.seen], step.end);
            }
        }
        std::vector<std::pair<std::int64_t, Index>> ends;
        ends.reserve(steps_.size());
        for (Index index = 0; index < steps_.size(); ++index) {
            const Step& step = steps_[index];
            if (!step.optional) {
                ends.emplace_back(step.end, index);
            } else if (last_seen[step.written] != Operation::never) {
                ends.emplace_back(std::max(step.start, last_seen[step.written] + 1), index);
            }
        }
        std::ranges::sort(ends);
        return ends;
    }

    void open(Index index) {
        if (free_slots_.empty()) {
            const auto old_size = static_cast<Index>(slots_.size());
            slots_.resize(slots_.size() + SlotSet::bits_per_block);
            for (auto slot = static_cast<Index>(slots_.size()); slot-- > old_size;) {
                free_slots_.push_back(slot);
            }
        }
        Notes& notes = notes_[index];
        notes.slot = free_slots_.back();
        free_slots_.pop_back();
        slots_[notes.slot] = index;
        started_ = index + 1;

        const Step& step = steps_[index];
        if (step.writes) {
            values_[step.written].writers.push_back(index);
            values_[step.written].next_write = notes.next_write;
        }
        if (step.observes) {
            observers_like(step).push_back(index);
            values_[step.seen].most_urgent = notes.most_urgent;
        }
    }

    void close(Index index) {
        const auto remove_from = [&](List& list) {
            *std::ranges::find(list, index) = list.back();
            list.pop_back();
        };
        const Step& step = steps_[index];
        if (step.writes) {
            remove_from(values_[step.written].writers);
        }
        if (step.observes) {
            remove_from(observers_like(step));
        }
        free_slots_.push_back(std::exchange(notes_[index].slot, none));
    }

    [[nodiscard]] bool is_open(Index index) const { return notes_[index].slot != none; }
    [[nodiscard]] bool is_full() const { return free_slots_.empty(); }
    [[nodiscard]] std::size_t slots() const { return slots_.size(); }
    [[nodiscard]] Index slot(Index index) const { return notes_[index].slot; }
    [[nodiscard]] Index step_in(std::size_t slot) const { return slots_[slot]; }
    [[nodiscard]] Index started() const { return started_; }

    [[nodiscard]] std::span<const Index> writers(std::uint32_t value) const {
        return view(values_[value].writers);
    }
    [[nodiscard]] std::span<const Index> readers(std::uint32_t value) const {
        return view(values_[value].readers);
    }
    [[nodiscard]] std::span<const Index> updaters(std::uint32_t value) const {
        return view(values_[value].updaters);
    }

    [[nodiscard]] bool is_seen_later(std::uint32_t value) const {
        return values_[value].most_urgent != none;
    }

    /// Whether the step must be placed before the next write of `value` starts.
    [[nodiscard]] bool ends_before_next_write(Index index, std::uint32_t value) const {
        const Index write = values_[value].next_write;
        return !steps_[index].optional &&
               (write == none || steps_[index].end < steps_[write].start);
    }

    /// Whether that holds for a step that sees `value` and has yet to start.
    [[nodiscard]] bool later_step_starves(std::uint32_t value) const {
        return is_seen_later(value) && ends_before_next_write(values_[value].most_urgent, value);
    }

    /// The values of the open blind writes from which open updates lead to `target`.
    void find_origins(Index target, std::vector<std::uint32_t>& origins) {
        const Step& step = steps_[target];
        origins.assign(1, step.observes ? step.seen : step.written);
        values_[origins.front()].reached_for = target;
        for (std::size_t i = 0; step.observes && i < origins.size(); ++i) {
            for (const Index write : writers(origins[i])) {
                const Step& update = steps_[write];
                if (update.observes &&
                    std::exchange(values_[update.seen].reached_for, target) != target) {
                    origins.push_back(update.seen);
                }
            }
        }
        std::erase_if(origins, [&](std::uint32_t value) {
            return std::ranges::all_of(writers(value), [&](Index i) { return steps_[i].observes; });
        });
    }

private:
    using List = boost::container::small_vector<Index, 2>;

    struct Value {
        List writers;
        List readers;
        List updaters;
        Index next_write = none;  ///< The first write of it that has yet to start.
        Index most_urgent = none; ///< Of the steps that see it and have yet to start.
        Index reached_for = none;
    };

    /// A step's slot, and what its values' fields of the same names become when it starts.
    struct Notes {
        Index slot = none;
        Index next_write = none;
        Index most_urgent = none;
    };

    static std::span<const Index> view(const List& list) { return {list.data(), list.size()}; }

    [[nodiscard]] std::pair<bool, std::int64_t> urgency(Index index) const {
        return {steps_[index].optional, steps_[index].end};
    }

    List& observers_like(const Step& step) {
        return step.writes ? values_[step.seen].updaters : values_[step.seen].readers;
    }

    std::span<const Step> steps_;
    std::vector<Value> values_;
    std::vector<Notes> notes_;
    std::vector<Index> slots_;
    std::vector<Index> free_slots_;
    Index started_ = 0;
};

} // namespace serial_router::testing::detail
