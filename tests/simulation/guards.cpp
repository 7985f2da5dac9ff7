// Writes that the caller commits itself.

#include "workload.hpp"

#include <serial_router/detail/key_marks.hpp>

namespace simulation {
namespace {

using sr::detail::Effect;

struct GuardStep : sr::detail::GuardCall<Key> {
    GuardStep(Kind step, std::shared_ptr<sr::detail::HeldKeys<Key>> held, std::vector<Key> keys,
              Effect outcome)
        : GuardCall(step) {
        guard = std::move(held);
        storage = sr::detail::make_slots<Key>(std::move(keys));
        slots = storage;
        effect = outcome;
    }
};

} // namespace

/// Where the promise allows it, the rows really have changed.
void Workload::invalidate(Node& node, const Keys& keys) {

    Accesses writes;
    if (world_.scenario.row >= Row::marks_lost && !world_.scenario.calm &&
        commit_directly(node, keys, writes) != Answer::success) {
        std::ranges::for_each(keys, [&](Key key) { world_.excuse(key); });
        return;
    }
    const auto on_answer = [this, writes](sr::detail::Call& op, Answer answer) {
        if (answer == Answer::success) {
            finish_writes(writes, answer, op.invalidation_pending);
            return;
        }
        for (const Access* write : writes) {
            world_.excuse(write->operation.key);
        }
    };
    if (world_.scenario.cache_clears && world_.random.percent(30)) {
        caller_.call<sr::detail::InvalidateAll<Key, Value>>(node, "invalidate_all", {}, on_answer);
    } else {
        caller_.call<sr::detail::Invalidate<Key>>(node, label("invalidate", keys), {}, on_answer,
                                                  keys);
    }
}

void Workload::add_to_guard(const Guard& guard, const Keys& keys) {
    Guard wider = guard;
    wider.keys.insert(wider.keys.end(), keys.begin(), keys.end());
    const auto on_answer = [this, wider, first = guard.keys.empty()](GuardStep&, Answer answer) {
        world_.time.after(world_.write_latency(wider.keys.front()), [this, wider, first, answer] {
            if (answer == Answer::success) {
                use_guard(wider);
            } else {
                end_guard(wider, first ? Effect::in_doubt : Effect::none, {});
            }
        });
    };
    caller_.call<GuardStep>(*guard.node, label("guard", keys), {}, on_answer, GuardStep::Kind::hold,
                            guard.held, keys, Effect::none);
}

void Workload::use_guard(const Guard& guard) {
    if (!guard.node->alive()) {
        return;
    }
    // Only where no mark may be lost does its owner have to check it.
    const bool too_late =
        world_.scenario.row == Row::many_routers && world_.now() > commit_by(*guard.held);
    if (too_late || world_.random.percent(15)) {
        end_guard(guard, Effect::none, {});
    } else if (world_.random.percent(20)) {
        add_to_guard(guard, draw_keys());
    } else {
        Accesses writes;
        switch (commit_directly(*guard.node, guard.keys, writes)) {
        case Answer::success: end_guard(guard, Effect::committed, writes); break;
        case Answer::in_doubt: end_guard(guard, Effect::in_doubt, {}); break;
        default: end_guard(guard, Effect::none, {});
        }
    }
}

void Workload::end_guard(const Guard& guard, Effect effect, const Accesses& writes) {
    constexpr std::array calls{"roll back guard", "commit guard", "drop guard"};
    const auto on_answer = [this, writes](GuardStep& op, Answer answer) {
        if (answer != Answer::success) {
            world_.violation("a guard could not be ended");
        }
        finish_writes(writes, answer, op.invalidation_pending);
    };
    caller_.call<GuardStep>(*guard.node,
                            label(calls.at(static_cast<std::size_t>(effect)), guard.keys), {},
                            on_answer, GuardStep::Kind::end_hold, guard.held, Keys{}, effect);
}

Answer Workload::commit_directly(const Node& node, const Keys& keys, Accesses& writes) {
    for (const Key key : distinct(keys)) {
        Access& write = *writes.emplace_back(&begin(node, key, testing::OperationKind::write));
        write.path = Access::Path::outside_queue;
        write.operation.outcome = testing::Outcome::unknown;
        write.operation.written = ++last_value_;
    }
    const auto body = [&](Transaction& work) {
        for (const Access* write : writes) {
            work.save(write->operation.key, write->operation.written.value_or(0));
        }
    };
    try {
        commit_with_faults(world_, keys, [&] { world_.store.transact({}, body); });
        for (Access* write : writes) {
            write->version = world_.version_of(write->operation.key);
        }
        return Answer::success;
    } catch (const sr::Rejected&) {
        finish_writes(writes, Answer::refused, false);
        return Answer::refused;
    } catch (const testing::InjectedFailure&) {
        return Answer::in_doubt;
    }
}

} // namespace simulation
