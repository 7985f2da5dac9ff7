#include "workload.hpp"

namespace simulation {

using Get = sr::detail::ReadOne<Key, Value, sr::detail::Call::Kind::read>;
using Refresh = sr::detail::ReadOne<Key, Value, sr::detail::Call::Kind::refresh>;
using GetMany = sr::detail::ReadMany<Key, Value>;

void Workload::get(Node& node, Key key) {
    Access& read = begin(node, key, testing::OperationKind::read);
    if (const auto entry = node.quick_hit(key)) {
        finish_read(read, entry->value);
    } else {
        read_one<Get>(node, "get", read);
    }
}

void Workload::refresh(Node& node, Key key) {
    Access& read = begin(node, key, testing::OperationKind::read);
    read.path = Access::Path::refresh;
    read.version = world_.version_of(key);
    read_one<Refresh>(node, "refresh", read);
}

template <class Op>
void Workload::read_one(Node& node, const char* call, Access& read) {
    const auto on_answer = [this, &read](Op& op, Answer answer) {
        if (answer == Answer::success) {
            finish_read(read, op.take_result());
        }
    };
    caller_.call<Op>(node, label(call, {read.operation.key}), {}, on_answer, read.operation.key);
}

void Workload::get_many(Node& node, const Keys& keys) {
    Accesses reads;
    for (const Key key : keys) {
        reads.push_back(&begin(node, key, testing::OperationKind::read));
    }
    const auto on_answer = [this, reads](GetMany& op, Answer answer) {
        const std::vector<Content> rows = op.take_result();
        for (std::size_t i = 0; i < reads.size() && answer == Answer::success; ++i) {
            finish_read(*reads[i], rows.at(i));
        }
    };
    caller_.call<GetMany>(node, label("get_many", keys), {}, on_answer, node, keys);
}

void Workload::finish_read(Access& read, const Content& row) {
    testing::Operation& operation = read.operation;
    operation.outcome = testing::Outcome::ok;
    operation.seen = row;
    operation.end = world_.tick();
    read.answered = world_.now();
    world_.trace([&] { return "  key " + name(operation.key) + " reads " + name(row); });
    follow_up(operation.key, world_.scenario.reads_after_reads, world_.scenario.gap);
}

} // namespace simulation
