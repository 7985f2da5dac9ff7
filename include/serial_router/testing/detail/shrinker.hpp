#pragma once

#include <serial_router/testing/detail/linearizer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::testing::detail {

/// Cuts steps that are not linearizable down to a piece from which none can be spared.
///
/// Merely leaving a write out would turn its honest readers into offenders. So a piece is some
/// *chosen* steps plus every write that could explain one of them, the latter as blind writes. Such
/// a piece is linearizable whenever the whole is.
class Shrinker {
public:
    explicit Shrinker(std::span<const Step> steps)
        : steps_(steps), writes_of_(count_values(steps)) {
        for (std::size_t index = 0; index < steps.size(); ++index) {
            if (steps[index].writes) {
                writes_of_[steps[index].written].push_back(index);
            }
        }
    }

    [[nodiscard]] Steps shrink() const {
        Choices chosen;
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            chosen.push_back({index, steps_[index].observes});
        }
        for (std::size_t chunk = (chosen.size() + 1) / 2; chunk > 1; chunk = (chunk + 1) / 2) {
            drop_chunks(chosen, chunk);
        }
        drop_chunks(chosen, 1);
        // A step may be left only for the write that it brings along, so choose that by itself.
        chosen = members_of(chosen, false);
        for (Choice& choice : chosen) {
            if (choice.observes) {
                choice.observes = false;
                choice.observes = !offends(chosen);
            }
        }
        while (drop_chunks(chosen, 1)) {
        }
        return piece(members_of(chosen, true));
    }

private:
    struct Choice {
        std::size_t index;
        bool observes; ///< If not, an update counts as a blind write, and a read not at all.
    };

    using Choices = std::vector<Choice>;
    using Indices = std::vector<std::size_t>;
    static constexpr std::int64_t long_ago = std::numeric_limits<std::int64_t>::min();

    /// A step that sees `value` can have it only from a write that overlaps `from` to `to`.
    struct Need {
        std::uint32_t value;
        std::int64_t to;
        std::int64_t from;

        auto operator<=>(const Need&) const = default;
    };

    bool drop_chunks(Choices& chosen, std::size_t chunk) const {
        const std::size_t size_before = chosen.size();
        for (std::size_t first = 0; first < chosen.size();) {
            Choices rest = chosen;
            const auto at = [&](std::size_t position) {
                return rest.begin() + static_cast<std::ptrdiff_t>(std::min(position, rest.size()));
            };
            rest.erase(at(first), at(first + chunk));
            if (offends(rest)) {
                chosen = std::move(rest);
            } else {
                first += chunk;
            }
        }
        return chosen.size() < size_before;
    }

    [[nodiscard]] bool offends(const Choices& chosen) const {
        return Linearizer{piece(members_of(chosen, false))}.run() == Verdict::violated;
    }

    /// `with_overwritten` adds, for the reader's sake, the write that a stale value came from.
    [[nodiscard]] Choices members_of(const Choices& chosen, bool with_overwritten) const {
        Choices members = chosen;
        const std::vector<Need> needs = needs_of(chosen);
        for (auto first = needs.begin(); first != needs.end();) {
            const auto last =
                std::ranges::upper_bound(first, needs.end(), first->value, {}, &Need::value);
            add_writes({first, last}, with_overwritten, members);
            first = last;
        }
        std::ranges::sort(members, {},
                          [](Choice each) { return std::pair{each.index, !each.observes}; });
        members.erase(std::ranges::unique(members, {}, &Choice::index).begin(), members.end());
        return members;
    }

    [[nodiscard]] Steps piece(const Choices& members) const {
        Steps steps;
        steps.reserve(members.size());
        for (const auto [index, observes] : members) {
            if (observes || steps_[index].writes) {
                steps.emplace_back(steps_[index]).observes = observes;
            }
        }
        number_values(steps, std::uint32_t{0}, [](const Step& step, bool is_written) {
            return is_written ? step.written : step.seen;
        });
        return steps;
    }

    [[nodiscard]] std::vector<Need> needs_of(const Choices& chosen) const {
        std::vector<std::pair<std::int64_t, std::int64_t>> writes; // end, start
        for (const auto [index, observes] : chosen) {
            if (steps_[index].writes) {
                writes.emplace_back(steps_[index].end, steps_[index].start);
            }
        }
        std::ranges::sort(writes);
        std::vector<Need> needs;
        std::int64_t from = long_ago;
        auto write = writes.begin();
        for (const auto [index, observes] : chosen) {
            const Step& step = steps_[index];
            for (; write != writes.end() && write->first < step.start; ++write) {
                from = std::max(from, write->second);
            }
            if (observes) {
                needs.push_back({step.seen, step.end, from});
            }
        }
        std::ranges::sort(needs);
        return needs;
    }

    /// `needs` are of one value, sorted.
    void add_writes(std::span<const Need> needs, bool with_overwritten, Choices& members) const {
        const Indices& writes = writes_of_[needs.front().value];
        const std::size_t size_before = members.size();
        auto need = needs.rbegin();
        std::int64_t from = Operation::never;
        for (std::size_t left = writes.size(); left > 0; --left) {
            const std::size_t index = writes[left - 1];
            const Step& step = steps_[index];
            for (; need != needs.rend() && need->to >= step.start; ++need) {
                from = std::min(from, need->from);
            }
            if (need != needs.rbegin() &&
                (step.end >= from || (with_overwritten && members.size() == size_before))) {
                members.push_back({index, false});
            }
        }
    }

    std::span<const Step> steps_;
    std::vector<Indices> writes_of_;
};

} // namespace serial_router::testing::detail
