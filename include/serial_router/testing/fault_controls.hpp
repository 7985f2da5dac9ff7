#pragma once

#include <serial_router/error.hpp>
#include <serial_router/testing/fault.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace serial_router::testing {

/// The faults and counters of one link to a fake. Copies of a fake share them; its `connect()`
/// gives another link to the same data. Thread-safe.
template <class Key>
class FaultControls {
public:
    /// The call throws, and has no effect.
    Fault fail_before(Op op, When<Key> when = {}) { return add(Stage::fail_before, op, when); }

    /// The call has its effect, then throws: a lost reply.
    Fault fail_after(Op op, When<Key> when = {}) { return add(Stage::fail_after, op, when); }

    /// The call throws `Rejected`, and has no effect.
    Fault reject(Op op, When<Key> when = {}) {
        when.error = std::make_exception_ptr(Rejected("injected rejection"));
        return fail_before(op, when);
    }

    /// The call throws, and has its effect when the fault is released.
    Fault land_later(Op op, When<Key> when = {}) { return add(Stage::land_later, op, when); }

    /// The call waits for the release before it has its effect.
    Hold hold_before(Op op, When<Key> when = {}) { return Hold{add(Stage::hold_before, op, when)}; }

    /// The call has its effect, or has read its result, and waits for the release to return.
    Hold hold_after(Op op, When<Key> when = {}) { return Hold{add(Stage::hold_after, op, when)}; }

    /// Like `hold_after`, but each call goes on by itself after `duration`.
    Fault delay(Op op, std::chrono::milliseconds duration, When<Key> when = {.times = always}) {
        return add(Stage::hold_after, op, when, duration);
    }

    /// Every call fails before its effect, until the fault is released.
    Fault cut() { return fail_before(Op::any, {.times = always}); }

    /// Releases every fault of this link.
    void heal() {
        std::unique_lock lock{link_->mutex};
        const std::vector<Rule> rules = std::exchange(link_->rules, {});
        lock.unlock();
        std::ranges::for_each(rules, &Fault::release, &Rule::fault);
    }

    /// The calls begun so far, the failed and the held ones too.
    [[nodiscard]] std::size_t calls(Op op = Op::any) const {
        const std::lock_guard lock{link_->mutex};
        return link_->batch_sizes.at(static_cast<std::size_t>(op)).size();
    }

    /// For each of those calls its number of keys; for `commit_group`, its number of writes.
    [[nodiscard]] std::vector<std::size_t> batch_sizes(Op op) const {
        const std::lock_guard lock{link_->mutex};
        return link_->batch_sizes.at(static_cast<std::size_t>(op));
    }

    /// The most calls that were under way at one time.
    [[nodiscard]] std::size_t peak_concurrency() const {
        const std::lock_guard lock{link_->mutex};
        return link_->peak_running;
    }

    void reset_counters() {
        const std::lock_guard lock{link_->mutex};
        link_->batch_sizes = {};
        link_->peak_running = link_->running;
    }

protected:
    /// One call on its way through the faults. An `Item` is a key, or has a member `key`.
    template <class Item>
    class Call {
    public:
        Call(const FaultControls& controls, Op op, std::span<const Item> items, std::size_t size)
            : controls_(controls), op_(op), items_(items) {
            Link& link = *controls_.link_;
            const std::lock_guard lock{link.mutex};
            link.batch_sizes.at(static_cast<std::size_t>(op)).push_back(size);
            link.batch_sizes.back().push_back(size);
            link.peak_running = std::max(link.peak_running, ++link.running);
        }
        Call(const Call&) = delete;
        Call& operator=(const Call&) = delete;
        ~Call() { --controls_.link_->running; }

        void before_effect() const { pass(Stage::hold_before, Stage::fail_before); }
        void after_effect() const { pass(Stage::hold_after, Stage::fail_after); }

        /// If the call is to land later, keeps the function that `capture` returns, and throws.
        void defer_if_struck(const std::invocable auto& capture) const {
            if (const std::optional<Rule> rule = strike(Stage::land_later)) {
                rule->fault.on_release(capture());
                fail(*rule);
            }
        }

    private:
        void pass(auto hold, auto failure) const {
            if (const std::optional<Rule> rule = strike(hold)) {
                rule->fault.count_hit();
                rule->fault.await_release(rule->longest_hold);
            }
            if (const std::optional<Rule> rule = strike(failure)) {
                fail(*rule);
            }
        }

        [[nodiscard]] auto strike(auto stage) const {
            Link& link = *controls_.link_;
            const std::lock_guard lock{link.mutex};
            for (Rule& rule : link.rules) {
                if (rule.stage == stage && (rule.op == op_ || rule.op == Op::any) &&
                    rule.when.times > 0 && (!rule.when.key || names(*rule.when.key)) &&
                    !rule.fault.released()) {
                    rule.when.times -= rule.when.times == always ? 0 : 1;
                    return std::optional{rule};
                }
            }
            return std::optional<Rule>{};
        }

        [[nodiscard]] bool names(const Key& key) const {
            return std::ranges::any_of(items_, [&](const Item& item) {
                if constexpr (std::same_as<Item, Key>) {
                    return item == key;
                } else {
                    return item.key == key;
                }
            });
        }

        [[noreturn]] static void fail(const auto& rule) {
            rule.fault.count_hit();
            if (rule.when.error) {
                std::rethrow_exception(rule.when.error);
            }
            throw InjectedFailure{};
        }

        const FaultControls& controls_;
        Op op_;
        std::span<const Item> items_;
    };

    /// Runs `effect(items)` through the faults. `effect` is copied if it is to land later.
    template <class Item, std::invocable<std::span<const Item>> Effect>
    auto run(Op op, std::span<const Item> items, const Effect& effect) const {
        const Call<Item> call{*this, op, items, items.size()};
        call.before_effect();
        call.defer_if_struck([&] {
            return [effect, kept = std::vector<Item>(items.begin(), items.end())] {
                effect(std::span<const Item>{kept});
            };
        });
        if constexpr (std::is_void_v<decltype(effect(items))>) {
            effect(items);
            call.after_effect();
        } else {
            auto result = effect(items);
            call.after_effect();
            return result;
        }
    }

    /// A copy of `fake` with faults and counters of its own.
    template <std::derived_from<FaultControls> Fake>
    [[nodiscard]] static Fake relinked(Fake fake) {
        static_cast<FaultControls&>(fake) = FaultControls{};
        return fake;
    }

private:
    enum class Stage : std::uint8_t {
        hold_before,
        fail_before,
        land_later,
        hold_after,
        fail_after
    };

    struct Rule {
        Stage stage;
        Op op;
        When<Key> when;
        std::optional<std::chrono::milliseconds> longest_hold;
        Fault fault;
    };

    struct Link {
        std::mutex mutex;
        std::vector<Rule> rules;
        std::array<std::vector<std::size_t>, static_cast<std::size_t>(Op::any) + 1> batch_sizes;
        std::atomic<std::size_t> running = 0;
        std::size_t peak_running = 0;
    };

    Fault add(Stage stage, Op op, const When<Key>& when,
              std::optional<std::chrono::milliseconds> longest_hold = std::nullopt) {
        const std::lock_guard lock{link_->mutex};
        link_->rules.push_back({stage, op, when, longest_hold, Fault{}});
        return link_->rules.back().fault;
    }

    std::shared_ptr<Link> link_ = std::make_shared<Link>();
};

} // namespace serial_router::testing
