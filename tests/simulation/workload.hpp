#pragma once

#include "caller.hpp"
#include "store_link.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace simulation {

/// The calls that users make, each recorded in the world's accesses.
class Workload {
public:
    /// `pick_node` gives the router for a call.
    Workload(World& world, Caller& caller, std::function<Node&()> pick_node)
        : world_(world), caller_(caller), pick_node_(std::move(pick_node)) {
        world.invite_read = [this](Key key, Micros within) { follow_up(key, 50, within); };
    }

    void make_random_call();
    void get(Node& node, Key key);

private:
    using Keys = std::vector<Key>;
    using Accesses = Caller::Accesses;

    struct Guard {
        Node* node;
        Keys keys;
        TimePoint begun;
        std::shared_ptr<sr::detail::HeldKeys<Key>> held;
    };

    // reads.cpp
    void get_many(Node& node, const Keys& keys);
    void refresh(Node& node, Key key);
    template <class Op>
    void read_one(Node& node, const char* call, Access& read);
    void finish_read(Access& read, const Content& row);

    // writes.cpp
    void put(Node& node, Key key);
    void update(Node& node, Key key);
    template <class Link>
    void write(Node& node, const Keys& keys);
    void finish_writes(const Accesses& writes, Answer answer, bool invalidation_pending);
    void check_older_entry_gone(const Access& write);

    // guards.cpp
    void invalidate(Node& node, const Keys& keys);
    void add_to_guard(const Guard& guard, const Keys& keys);
    void use_guard(const Guard& guard);
    void end_guard(const Guard& guard, sr::detail::Effect effect, const Accesses& writes);
    Answer commit_directly(const Node& node, const Keys& keys, Accesses& writes);

    // workload.cpp
    Access& begin(const Node& node, Key key, testing::OperationKind kind);
    void follow_up(Key key, unsigned chance, Micros within);
    Key draw_key();
    Keys draw_keys();
    Content draw_content();
    static Keys distinct(Keys keys);
    static std::string label(const char* call, const Keys& keys);

    World& world_;
    Caller& caller_;
    std::function<Node&()> pick_node_;
    Value last_value_ = 0;
};

} // namespace simulation
