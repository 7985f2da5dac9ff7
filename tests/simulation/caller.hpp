#pragma once

#include "node.hpp"

#include <serial_router/detail/operations.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace simulation {

/// Thrown by a write's own function.
struct Refusal : std::exception {};

/// What a call's error tells its caller.
enum class Answer : std::uint8_t { success, never_ran, refused, violates_constraint, in_doubt };

/// Submits calls to routers, with deadlines and cancellations, and checks that each is answered
/// once and in time, and is freed.
class Caller {
public:
    using Accesses = std::vector<Access*>;

    explicit Caller(World& world) : world_(world) {}

    /// Sends a new `Op`, and passes it to `on_answer` if the router lives to answer. `writes` get
    /// their version from its commit.
    template <class Op, class... Arguments>
    Op& call(Node& node, std::string label, Accesses writes,
             std::type_identity_t<std::function<void(Op&, Answer)>> on_answer,
             Arguments&&... arguments) {
        auto* op = new Tracked<Op>(*this, std::forward<Arguments>(arguments)...);
        op->record = &records_.emplace_back(Record{&node, op, std::move(label), std::move(writes)});
        op->on_answer = std::move(on_answer);
        begin(*op->record);
        if constexpr (std::derived_from<Op, sr::detail::KeyCall<Key>>) {
            node.submit(*op);
        } else {
            node.send(*op);
        }
        return *op;
    }

    /// For when nothing is left to happen.
    void check_all_finished();

private:
    struct Record {
        Node* node;
        sr::detail::Call* call; ///< Null once it is freed.
        std::string label;
        Accesses writes;
        TimePoint submitted = {};
        std::optional<TimePoint> deadline = {};
        int answers = 0;
    };

    template <class Op>
    struct Tracked final : Op, CommitListener {
        template <class... Arguments>
        explicit Tracked(Caller& owner, Arguments&&... arguments)
            : Op(std::forward<Arguments>(arguments)...), caller(owner) {}
        Tracked(const Tracked&) = delete;
        Tracked& operator=(const Tracked&) = delete;
        ~Tracked() override { record->call = nullptr; }

        void deliver() noexcept override {
            if (record->node->alive()) {
                on_answer(*this, caller.finish(*record));
            }
            this->release();
        }

        void committed() override {
            for (Access* write : record->writes) {
                write->version = caller.world_.version_of(write->operation.key);
            }
        }

        Caller& caller;
        Record* record = nullptr;
        std::function<void(Op&, Answer)> on_answer;
    };

    void begin(Record& record);
    Answer finish(Record& record);
    void check_punctual(const Record& record);
    Answer classify(const std::exception_ptr& error);

    World& world_;
    std::deque<Record> records_;
};

} // namespace simulation
