#include "workload.hpp"

#include <concepts>

namespace simulation {

using testing::OperationKind;
using testing::Outcome;

void Workload::put(Node& node, Key key) {
    using Put = sr::detail::SetRow<Key, Value>;
    Access& write = begin(node, key, OperationKind::write);
    write.operation.outcome = Outcome::unknown;
    write.operation.written = draw_content();
    const auto on_answer = [this, &write](Put& op, Answer answer) {
        finish_writes({&write}, answer, op.invalidation_pending);
    };
    caller_.call<Put>(node, label("put", {key}) + " = " + name(write.operation.written), {&write},
                      on_answer, key, write.operation.written);
}

void Workload::update(Node& node, Key key) {
    using Update = sr::detail::UpdateRow<Key, Value, sr::Modifier<Value>>;
    Access& write = begin(node, key, OperationKind::update);
    testing::Operation& operation = write.operation;
    operation.written = draw_content();
    const bool throws = world_.random.percent(8);
    const auto function = [&operation, throws](Content row) {
        if (throws) {
            throw Refusal{};
        }
        operation.outcome = Outcome::unknown;
        operation.seen = row;
        return operation.written;
    };
    const auto on_answer = [this, &write, throws](Update& op, Answer answer) {
        if (answer == Answer::success &&
            (throws || op.take_result().value != write.operation.written)) {
            world_.violation("an update gave another value than its function");
        }
        finish_writes({&write}, answer, op.invalidation_pending);
    };
    auto& op = caller_.call<Update>(node, label("update", {key}) + " = " + name(operation.written),
                                    {&write}, on_answer, key, function);
    op.borrows_caller = world_.random.percent(30);
}

template <class Link>
void Workload::write(Node& node, const Keys& keys) {
    using Target = sr::detail::WriteTarget<Link>;
    using Run = sr::detail::RunFunction<Key, Link, std::function<void(Target&)>>;
    Accesses writes;
    for (const Key key : distinct(keys)) {
        writes.push_back(&begin(node, key, OperationKind::update));
        writes.back()->operation.written = draw_content();
    }
    const bool throws = world_.random.percent(8);
    const auto body = [writes, throws](Transaction& work) {
        for (Access* write : writes) {
            testing::Operation& operation = write->operation;
            operation.outcome = Outcome::unknown;
            operation.seen = work.load(operation.key);
            operation.written ? work.save(operation.key, *operation.written)
                              : work.erase(operation.key);
        }
        if (throws) {
            throw Refusal{};
        }
    };
    const auto runs = std::make_shared<int>(0);
    const auto function = [this, body, runs](Target& target) {
        if (++*runs > 1) {
            world_.violation("a write's function ran twice, or after it was said never to run");
        }
        if constexpr (std::same_as<Target, Transaction>) {
            body(target);
        } else {
            target.in_transaction(body);
        }
    };
    const auto on_answer = [this, writes, runs](Run& op, Answer answer) {
        if (answer == Answer::never_ran && ++*runs > 1) {
            world_.violation("a write's function ran, and its caller was told that it had not");
        }
        finish_writes(writes, answer, op.invalidation_pending);
    };
    auto& op = caller_.call<Run>(node, label("write", keys), writes, on_answer, keys, function);
    op.borrows_caller = world_.random.percent(30);
}

template void Workload::write<BareStore>(Node&, const Keys&);
template void Workload::write<ModifyingStore>(Node&, const Keys&);
template void Workload::write<FullStore>(Node&, const Keys&);

void Workload::finish_writes(const Accesses& writes, Answer answer, bool invalidation_pending) {
    if (answer == Answer::violates_constraint && std::ranges::all_of(writes, [](Access* write) {
            return write->operation.written.value_or(0) >= 0;
        })) {
        world_.violation("a write failed for another's bad value");
    }
    for (Access* write : writes) {
        if (answer != Answer::in_doubt) {
            write->operation.outcome = answer == Answer::success ? Outcome::ok : Outcome::refused;
        }
        if (answer == Answer::success && !invalidation_pending) {
            check_older_entry_gone(*write);
        }
        write->operation.end = world_.tick();
        write->answered = world_.now();
        write->invalidation_pending = invalidation_pending;
        follow_up(write->operation.key, 50, world_.scenario.gap);
    }
}

void Workload::check_older_entry_gone(const Access& write) {
    const Key key = write.operation.key;
    const auto entry = world_.cached(key);
    if (entry && world_.scenario.row != Row::unprotected &&
        world_.version_with(key, entry->value) < write.version) {
        world_.violation("a write to key " + name(key) +
                         " was acknowledged in full, and the cache still holds " +
                         name(entry->value));
    }
}

} // namespace simulation
