#pragma once

#include <serial_router/testing/detail/open_steps.hpp>
#include <serial_router/testing/history.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace serial_router::testing::detail {

/// Decides whether the steps of one key are linearizable.
///
/// It sweeps through time with every *scenario* that could explain the past, and places a step only
/// when its end forces that (Lowe's just-in-time linearization). A linearization is a row of
/// *blocks*: a blind write, then the reads and updates that follow from it. Five things keep the
/// scenarios few, and with distinct written values keep them at one:
///
/// - A read is placed as soon as its value is current.
/// - A block that was overwritten at once is not guessed beforehand. When one of its steps ends, it
///   is *hidden* just before the scenario's last blind write.
/// - Of steps with the same effect, the one that ends first is used.
/// - No scenario leaves a value that is still needed and cannot come back.
/// - A scenario is dropped when another can do all that it can.
class Linearizer {
public:
    explicit Linearizer(Steps steps)
        : steps_(with_evident_writes_required(std::move(steps))), open_(steps_) {}

    [[nodiscard]] Verdict run() && {
        std::size_t started = 0;
        for (const auto& [time, index] : open_.ends()) {
            for (; started < steps_.size() && steps_[started].start <= time; ++started) {
                start(static_cast<Index>(started));
            }
            if (open_.is_open(index)) {
                if (!steps_[index].optional && !force(index)) {
                    return Verdict::undecided;
                }
                close(index);
            }
            if (scenarios_.empty()) {
                return Verdict::violated;
            }
        }
        return Verdict::holds;
    }

private:
    using Index = OpenSteps::Index;
    /// How many scenarios may be made or compared before the verdict is `undecided`.
    static constexpr std::size_t base_effort = 4'000'000;
    static constexpr std::size_t effort_per_step = 1'000;

    struct Scenario {
        std::uint32_t value = 0;
        Index hideable = 0; ///< The steps below this had started by the last blind write.
        SlotSet placed;     ///< Of the open steps.
    };

    void start(Index index) {
        if (open_.is_full()) {
            close_settled_steps();
        }
        open_.open(index);
        const Step& step = steps_[index];
        for (Scenario& scenario : scenarios_) {
            scenario.placed.resize(open_.slots());
            scenario.placed[open_.slot(index)] = !step.writes && step.seen == scenario.value;
        }
    }

    void close(Index index) {
        for (Scenario& scenario : scenarios_) {
            scenario.placed[open_.slot(index)] = false;
        }
        open_.close(index);
    }

    /// Frees the slots of steps that every scenario has placed, some of which never end.
    void close_settled_steps() {
        SlotSet settled = scenarios_.front().placed;
        for (const Scenario& scenario : scenarios_) {
            settled &= scenario.placed;
        }
        for (auto slot = settled.find_first(); slot != SlotSet::npos;
             slot = settled.find_next(slot)) {
            close(open_.step_in(slot));
        }
    }

    [[nodiscard]] bool placed(const Scenario& scenario, Index index) const {
        return scenario.placed[open_.slot(index)];
    }

    /// Replaces the scenarios by all that have placed `target`. False if that takes too long.
    bool force(Index target) {
        const auto has_it = [&](const Scenario& scenario) { return placed(scenario, target); };
        if (std::ranges::all_of(scenarios_, has_it)) {
            return true;
        }
        target_ = target;
        open_.find_origins(target, origins_);
        previous_.clear();
        previous_.swap(scenarios_);
        for (Scenario& scenario : previous_) {
            if (has_it(scenario)) {
                keep(std::move(scenario));
            } else {
                hide_target(scenario);
                place_target_now(std::move(scenario));
            }
        }
        return !exhausted();
    }

    [[nodiscard]] bool exhausted() const {
        return effort_ > base_effort + effort_per_step * open_.started();
    }

    void hide_target(const Scenario& scenario) {
        if (target_ >= scenario.hideable) {
            return;
        }
        begin_blocks(scenario, scenario.hideable, [&](const Scenario& hidden) {
            if (placed(hidden, target_) && may_leave(hidden, scenario.value)) {
                keep({scenario.value, scenario.hideable, hidden.placed});
            }
            return true;
        });
    }

    void place_target_now(Scenario scenario) {
        const auto until_placed = [&](const Scenario& next) {
            const bool done = placed(next, target_);
            if (done) {
                keep(next);
            }
            return !done;
        };
        const std::uint32_t no_value = std::numeric_limits<std::uint32_t>::max();
        follow_updates(std::move(scenario), open_.started(), no_value, [&](const Scenario& next) {
            if (!until_placed(next)) {
                return false;
            }
            if (!origins_.empty() && may_leave(next, no_value)) {
                begin_blocks(next, open_.started(), until_placed);
            }
            return true;
        });
    }

    /// Follows each block of steps below `limit` that could lead to the target.
    void begin_blocks(const Scenario& from, Index limit, const auto& visit) {
        for (const std::uint32_t value : origins_) {
            const Index write = steps_[target_].observes
                                    ? first_to_end(from, open_.writers(value), limit,
                                                   [](const Step& step) { return !step.observes; })
                                    : target_;
            if (write != OpenSteps::none) {
                Scenario next = after(from, write, limit);
                next.hideable = limit;
                follow_updates(std::move(next), limit, from.value, visit);
            }
        }
    }

    /// Visits `from` and, while `visit` says so, what chains of updates below `limit` make of it.
    /// The value `restored` may be current again afterwards.
    void follow_updates(Scenario from, Index limit, std::uint32_t restored, const auto& visit) {
        std::vector<Scenario> stack;
        for (++effort_; !exhausted(); ++effort_) {
            if (visit(from)) {
                push_updates(from, limit, restored, stack);
            }
            if (stack.empty()) {
                return;
            }
            from = std::move(stack.back());
            stack.pop_back();
        }
    }

    void push_updates(const Scenario& from, Index limit, std::uint32_t restored,
                      std::vector<Scenario>& stack) const {
        const std::span<const Index> updates = open_.updaters(from.value);
        for (const Index update : updates) {
            const auto same_effect = [&](const Step& step) {
                return step.written == steps_[update].written;
            };
            if (update == first_to_end(from, updates, limit, same_effect)) {
                Scenario next = after(from, update, limit);
                if (from.value == restored || !is_lost(next, from.value)) {
                    stack.push_back(std::move(next));
                }
            }
        }
    }

    [[nodiscard]] Index first_to_end(const Scenario& scenario, std::span<const Index> among,
                                     Index limit, const auto& fits) const {
        const auto rank = [&](Index index) {
            return std::tuple{steps_[index].optional, steps_[index].end, index};
        };
        Index best = OpenSteps::none;
        for (const Index index : among) {
            if (index < limit && !placed(scenario, index) && fits(steps_[index]) &&
                (best == OpenSteps::none || rank(index) < rank(best))) {
                best = index;
            }
        }
        return best;
    }

    /// `scenario` with `write` placed, and the reads below `limit` that it answers.
    [[nodiscard]] Scenario after(Scenario scenario, Index write, Index limit) const {
        scenario.value = steps_[write].written;
        scenario.placed[open_.slot(write)] = true;
        for (const Index read : open_.readers(scenario.value)) {
            scenario.placed[open_.slot(read)] |= read < limit;
        }
        return scenario;
    }

    [[nodiscard]] bool may_leave(const Scenario& scenario, std::uint32_t restored) const {
        return scenario.value == restored || !is_lost(scenario, scenario.value);
    }

    /// Whether some step must see `value` before any write can bring it back.
    [[nodiscard]] bool is_lost(const Scenario& scenario, std::uint32_t value) const {
        const auto is_placed = [&](Index index) { return placed(scenario, index); };
        if (!std::ranges::all_of(open_.writers(value), is_placed)) {
            return false;
        }
        const auto starves = [&](Index index) {
            return !is_placed(index) && open_.ends_before_next_write(index, value);
        };
        return open_.later_step_starves(value) ||
               std::ranges::any_of(open_.readers(value), starves) ||
               std::ranges::any_of(open_.updaters(value), starves);
    }

    void keep(Scenario scenario) {
        effort_ += scenarios_.size();
        const auto beats_it = [&](const Scenario& kept) { return dominates(kept, scenario); };
        if (std::ranges::none_of(scenarios_, beats_it)) {
            std::erase_if(scenarios_,
                          [&](const Scenario& kept) { return dominates(scenario, kept); });
            scenarios_.push_back(std::move(scenario));
        }
    }

    /// Whether `better` can explain every future that `worse` can.
    [[nodiscard]] bool dominates(const Scenario& better, const Scenario& worse) {
        if (better.hideable < worse.hideable ||
            (better.value != worse.value && is_wanted(worse, worse.value))) {
            return false;
        }
        difference_ = better.placed;
        difference_ ^= worse.placed;
        for (auto slot = difference_.find_first(); slot != SlotSet::npos;
             slot = difference_.find_next(slot)) {
            const Index index = open_.step_in(slot);
            const Step& step = steps_[index];
            const bool is_harmless =
                better.placed[slot]
                    ? !step.writes || (step.observes && !is_wanted(better, step.written))
                    : step.optional || (!step.observes && index < better.hideable);
            if (!is_harmless) {
                return false;
            }
        }
        return true;
    }

    /// Whether any step that the scenario has yet to place sees `value`.
    [[nodiscard]] bool is_wanted(const Scenario& scenario, std::uint32_t value) const {
        const auto is_placed = [&](Index index) { return placed(scenario, index); };
        return open_.is_seen_later(value) ||
               !std::ranges::all_of(open_.updaters(value), is_placed) ||
               !std::ranges::all_of(open_.readers(value), is_placed);
    }

    Steps steps_;
    OpenSteps open_;
    std::vector<Scenario> scenarios_{1};
    std::vector<Scenario> previous_;
    Index target_ = 0;
    std::vector<std::uint32_t> origins_; ///< Values whose blind write could lead to the target.
    std::size_t effort_ = 0;
    SlotSet difference_;
};

} // namespace serial_router::testing::detail
