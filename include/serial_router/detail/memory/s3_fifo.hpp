#pragma once

#include <serial_router/detail/memory/slot_array.hpp>
#include <serial_router/detail/memory/stamp.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace serial_router::detail::memory {

/// Chooses what to evict, by the S3-FIFO policy. Not thread-safe.
///
/// A new entry joins the probation queue, which gets a tenth of the cache. If it reaches the front
/// unread it is evicted, so a scan displaces nothing else. Otherwise it joins the main queue, where
/// each read, up to three, buys another lap. A key that comes back soon after leaving skips
/// probation: it is recognized by its ghost, a few bits of its hash.
class S3Fifo {
public:
    S3Fifo(Slot capacity, std::size_t max_weight)
        : nodes_(capacity), ghosts_(capacity), probation_share_{max_weight / 10} {}

    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] std::size_t weight() const noexcept { return probation_.weight + main_.weight; }
    [[nodiscard]] std::uint64_t hash_of(Slot slot) const noexcept { return nodes_[slot].hash; }
    [[nodiscard]] std::size_t weight_of(Slot slot) const noexcept { return nodes_[slot].weight; }

    void add(Slot slot, std::uint64_t hash, std::size_t weight) noexcept {
        const bool came_back = ghost_for(hash) == fingerprint(hash);
        if (came_back) {
            ghost_for(hash) = 0;
        }
        append(slot, {.hash = hash, .weight = weight & heaviest, .in_main = came_back});
    }

    void remove(Slot slot) noexcept {
        const Node& node = nodes_[slot];
        Queue& queue = queue_of(node);
        (node.ahead == no_slot ? queue.front : nodes_[node.ahead].behind) = node.behind;
        (node.behind == no_slot ? queue.back : nodes_[node.behind].ahead) = node.ahead;
        queue.weight -= node.weight;
        --size_;
    }

    /// Lets a key that is about to be erased, replaced or expired keep the place that it earned.
    void keep_standing(Slot slot, const Stamp& stamp) noexcept {
        if (nodes_[slot].in_main || stamp.used()) {
            leave_ghost(slot);
        }
    }

    /// The slot that `choose_victim` would consider first, or `no_slot` if there is none.
    [[nodiscard]] Slot next_in_line() const noexcept {
        const bool probation_first = main_.front == no_slot || probation_.weight > probation_share_;
        return probation_first ? probation_.front : main_.front;
    }

    /// The slot to `remove` next. There must be one. `stamp_of(slot)` gives a `Stamp&`.
    template <class StampOf>
    [[nodiscard]] Slot choose_victim(StampOf stamp_of) noexcept {
        for (int spared = 0;; ++spared) {
            const Slot slot = next_in_line();
            const bool on_probation = !nodes_[slot].in_main;
            Stamp& stamp = stamp_of(slot);
            if (!stamp.used() || spared == max_spared) {
                if (on_probation) {
                    leave_ghost(slot);
                }
                return slot;
            }
            if (on_probation) {
                stamp.drop_all_uses();
            } else {
                stamp.drop_use();
            }
            remove(slot);
            append(slot, {.hash = hash_of(slot), .weight = nodes_[slot].weight, .in_main = true});
        }
    }

    /// Takes on the entries of `old`, in order. The one in slot `s` is now in `moved_to[s]`, or
    /// gone if that is `no_slot`.
    void adopt(const S3Fifo& old, std::span<const Slot> moved_to) noexcept {
        for (const Slot front : {old.probation_.front, old.main_.front}) {
            for (Slot slot = front; slot != no_slot; slot = old.nodes_[slot].behind) {
                if (moved_to[slot] != no_slot) {
                    append(moved_to[slot], old.nodes_[slot]);
                }
            }
        }
    }

private:
    /// Bounds the time of one eviction when every entry is in use.
    static constexpr int max_spared = 128;
    /// No bound is higher, which leaves a bit for `in_main` and a node at 24 bytes.
    static constexpr std::size_t heaviest = std::numeric_limits<std::ptrdiff_t>::max();

    struct Node {
        std::uint64_t hash = 0;
        std::size_t weight : std::bit_width(heaviest) = 0;
        bool in_main : 1 = false;
        Slot ahead = no_slot;
        Slot behind = no_slot;
    };

    struct Queue {
        Slot front = no_slot;
        Slot back = no_slot;
        std::size_t weight = 0;
    };

    Queue& queue_of(const Node& node) noexcept { return node.in_main ? main_ : probation_; }

    void append(Slot slot, Node node) noexcept {
        Queue& queue = queue_of(node);
        node.ahead = queue.back;
        node.behind = no_slot;
        nodes_[slot] = node;
        (queue.back == no_slot ? queue.front : nodes_[queue.back].behind) = slot;
        queue.back = slot;
        queue.weight += node.weight;
        ++size_;
    }

    /// Ghosts need no queue: each lasts until another lands on it.
    std::uint16_t& ghost_for(std::uint64_t hash) noexcept {
        return ghosts_[static_cast<std::size_t>(hash >> 16U) & (ghosts_.size() - 1)];
    }

    static std::uint16_t fingerprint(std::uint64_t hash) noexcept {
        return static_cast<std::uint16_t>(hash | 1U);
    }

    void leave_ghost(Slot slot) noexcept { ghost_for(hash_of(slot)) = fingerprint(hash_of(slot)); }

    std::vector<Node> nodes_;
    std::vector<std::uint16_t> ghosts_;
    Queue probation_;
    Queue main_;
    std::size_t probation_share_;
    std::size_t size_ = 0;
};

} // namespace serial_router::detail::memory
