#pragma once

#include <serial_router/detail/call.hpp>
#include <serial_router/detail/key_calls.hpp>
#include <serial_router/detail/key_machine.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace serial_router::detail {

struct Touched;
struct ReadLane;
struct DirectLane;
struct ChangeLane;
struct Owed;

/// The keys of one `get_many` on a cache that has none. Their lookups come back one by one, and the
/// misses wait for the last of them, so that they share a load.
template <class Key>
struct Cohort {
    std::size_t looking_up = 0;
    LinkedList<KeyState<Key>, ReadLane> missed;
};

/// A key's machine, and where the engine has filed it.
template <class Key>
struct KeyState : KeyMachine,
                  Link<Touched>,
                  Link<ReadLane>,
                  Link<DirectLane>,
                  Link<ChangeLane>,
                  Link<Owed>,
                  TimerLink {
    KeyState(Key&& state_key, std::uint64_t key_hash) : key(std::move(state_key)), hash(key_hash) {}

    const Key key; ///< Read by the worker that runs its writes.
    const std::uint64_t hash;
    TimePoint due = never;
    TimePoint owed_since;
    std::shared_ptr<Cohort<Key>> cohort; ///< Until its lookup is back.
    std::size_t group_limit = std::numeric_limits<std::size_t>::max();
    Step filed_read = Step::none;
    Step filed_change = Step::none;
    bool load_alone = false;
    bool flag_raised = false;
    bool in_backlog = false;
    bool unqueued_delete = false; ///< It is owed a delete that no retry queue has been told of.
};

/// A guard's `CommitDeadline`.
template <class Key>
[[nodiscard]] TimePoint commit_by(const HeldKeys<Key>& held) noexcept {
    TimePoint deadline = never;
    for (const KeyState<Key>* key : held.states) {
        deadline = std::min(deadline, key->marks.commit_by());
    }
    return held.must_stay_marked ? deadline : never;
}

/// A key's state, with room for a loaded row that waits for its fill.
template <class Key, class Value>
struct FillableState : KeyState<Key> {
    using KeyState<Key>::KeyState;

    std::optional<Value> loaded;
};

/// The keys that have work. A state's address is stable until it is dropped.
template <class Key, class Value>
class KeyTable {
public:
    using State = FillableState<Key, Value>;

    KeyTable() { spare_.reserve(most_spare); }
    KeyTable(const KeyTable&) = delete;
    KeyTable& operator=(const KeyTable&) = delete;

    ~KeyTable() {
        for (State* state : states_) {
            std::destroy_at(state);
            allocator_.deallocate(state, 1);
        }
        for (State* memory : spare_) {
            allocator_.deallocate(memory, 1);
        }
    }

    /// May move from the slot's key.
    [[nodiscard]] State& find_or_add(Slot<Key>& slot) {
        if (const auto found = states_.find(&slot); found != states_.end()) {
            return **found;
        }
        if (spare_.empty()) {
            spare_.push_back(allocator_.allocate(1));
        }
        State* state = std::construct_at(spare_.back(), std::move(slot.key), slot.hash);
        spare_.pop_back();
        states_.insert(state);
        return *state;
    }

    [[nodiscard]] const State* find(const Key& key) const {
        Slot<Key> slot(key);
        const auto found = states_.find(&slot);
        return found == states_.end() ? nullptr : *found;
    }

    void drop(KeyState<Key>& key) noexcept {
        auto* state = static_cast<State*>(&key);
        states_.erase(state);
        std::destroy_at(state);
        if (spare_.size() < most_spare) {
            spare_.push_back(state);
        } else {
            allocator_.deallocate(state, 1);
        }
    }

    [[nodiscard]] std::size_t size() const noexcept { return states_.size(); }
    [[nodiscard]] auto begin() const noexcept { return states_.begin(); }
    [[nodiscard]] auto end() const noexcept { return states_.end(); }

private:
    static constexpr std::size_t most_spare = 1024;

    struct Hash {
        using is_transparent = void;
        using is_avalanching = std::true_type;
        std::size_t operator()(const State* state) const noexcept { return state->hash; }
        std::size_t operator()(const Slot<Key>* slot) const noexcept { return slot->hash; }
    };

    struct Equal {
        using is_transparent = void;
        bool operator()(const State* a, const State* b) const noexcept { return a == b; }
        bool operator()(const Slot<Key>* slot, const State* state) const {
            return slot->hash == state->hash && slot->key == state->key;
        }
        bool operator()(const State* state, const Slot<Key>* slot) const {
            return (*this)(slot, state);
        }
    };

    boost::unordered_flat_set<State*, Hash, Equal> states_;
    std::vector<State*> spare_;
    std::allocator<State> allocator_;
};

} // namespace serial_router::detail
