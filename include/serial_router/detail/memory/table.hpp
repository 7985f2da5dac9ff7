#pragma once

// How MemoryCache works
//
// Entries lie in one flat array, found through an index of one-byte tags that is small enough to
// stay in the processor's cache, so a hit usually waits for memory once. An entry never changes:
// `set` removes the old one and fills another slot.
//
// Writers take one mutex. Readers take none, and write only to a cache line of their own:
//
//     reader                                 writer
//     1. pin the slot                        1. retire the slot's tag
//     2. check that its tag is still there   2. look at every thread's pin
//     3. compare the key, copy the entry     3. destroy the entry, unless it is pinned
//
// Steps 1 and 2 are sequentially consistent on both sides, so either the reader sees that the tag
// is gone or the writer sees the pin. A hit takes effect at the reader's step 2, and a write when
// it changes the tag. Writers do steps 2 and 3 for a batch of retired slots at a time, and leave a
// pinned slot for the next batch. They wait only if the whole batch is pinned.
//
// A search can overlook an entry that is in transit between two slots, because it is being replaced
// or the table is growing. `transits_` is odd meanwhile. A search that found nothing is trusted
// only if that number was even and did not change; otherwise it is repeated under the mutex.
//
// To grow, the writer hides the table, which sends readers to the mutex, waits for
// their pins, and moves the entries. A reader may still be searching the old tags, which no pin
// protects, so those are kept until the cache is destroyed. Together they are smaller than the
// current ones.

#include <serial_router/detail/memory/item.hpp>
#include <serial_router/detail/memory/pins.hpp>
#include <serial_router/detail/memory/s3_fifo.hpp>
#include <serial_router/detail/memory/slot_array.hpp>
#include <serial_router/detail/memory/stamp.hpp>
#include <serial_router/detail/memory/tag_index.hpp>
#include <serial_router/detail/thread_slot.hpp>
#include <serial_router/entry.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace serial_router::detail::memory {

/// Keeps the number of slots within the range of `Slot`.
inline constexpr std::size_t entry_limit = 1'000'000'000;

template <class Key, class Value>
class Table {
public:
    using Item = memory::Item<Key, Value>;

    explicit Table(std::size_t max_weight) : max_weight_{max_weight} {
        retired_.reserve(max_retired);
    }
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;
    ~Table() { destroy_items(); }

    /// A hit is short and straight, so that the processor reaches the next one's prefetch while it
    /// waits for this one's slot. All else is left to `search`.
    [[nodiscard]] BOOST_FORCEINLINE std::optional<Entry<Value>> get(const Key& key,
                                                                    std::uint64_t hash) {
        if (const Generation* generation = visible_.load()) [[likely]] {
            generation->items.prefetch(generation->index.preferred_slot(hash));
            if (const Slot slot = generation->index.likeliest_slot(hash); slot != no_slot)
                [[likely]] {
                generation->items.prefetch(slot);
                const Instant soon = now_or_later();
                Pins::Pin pin{pins_};
                if (pin && pin_if_holds(pin, *generation, slot, key, hash)) [[likely]] {
                    return read(generation->items[slot], soon);
                }
            }
        }
        return search(key, hash);
    }

    /// `weight` is from 1 to the bound.
    void set(Item&& item, std::uint64_t hash, std::size_t weight, Instant now) {
        const std::scoped_lock lock{mutex_};
        items().prefetch(index().preferred_slot(hash));
        sweep(swept_per_set, now);
        if (should_grow()) {
            grow();
        }
        std::optional<Transit> replacement;
        if (const Slot old = find(item.key, hash); old != no_slot) {
            replacement.emplace(*this);
            withdraw(old);
        }
        while (weight > max_weight_ - policy_.weight() || policy_.size() == entry_limit) {
            retire(policy_.choose_victim([this](Slot at) -> Stamp& { return items()[at].stamp; }));
            items().prefetch(policy_.next_in_line());
        }
        const Slot slot = index().free_slot_for(hash);
        items().fill(slot, std::move(item));
        policy_.add(slot, hash, weight);
        index().publish(slot, hash);
    }

    void erase(const Key& key, std::uint64_t hash) {
        const std::uint64_t transits = transits_.load();
        const Generation* generation = visible_.load();
        if (generation != nullptr && !generation->index.may_hold(hash) &&
            nothing_moved_since(transits)) {
            return;
        }
        const std::scoped_lock lock{mutex_};
        if (const Slot slot = find(key, hash); slot != no_slot) {
            withdraw(slot);
        }
    }

    /// Removes the entries that have expired by `time`.
    void remove_expired(Instant time) {
        const std::scoped_lock lock{mutex_};
        sweep(capacity(), time);
        reclaim();
    }

    [[nodiscard]] std::size_t max_weight() const noexcept { return max_weight_; }

    [[nodiscard]] std::size_t size() const {
        const std::scoped_lock lock{mutex_};
        return policy_.size();
    }

    [[nodiscard]] std::size_t weight() const {
        const std::scoped_lock lock{mutex_};
        return policy_.weight();
    }

private:
    static constexpr Slot first_capacity = 32;
    static constexpr Slot sampled_slots = 1024;
    static constexpr Slot max_retired = 32;
    /// Enough that expired entries never fill more than a quarter of the slots.
    static constexpr Slot swept_per_set = 4;

    /// The table at one size.
    struct Generation {
        Generation(Slot capacity, std::size_t room) : index{capacity}, items{capacity, room} {}

        TagIndex index;
        SlotArray<Item> items;
        std::unique_ptr<Generation> previous;
    };

    /// Keeps `transits_` odd.
    class Transit {
    public:
        explicit Transit(Table& table) noexcept : transits_{&table.transits_} { ++*transits_; }
        Transit(const Transit&) = delete;
        Transit& operator=(const Transit&) = delete;
        ~Transit() { ++*transits_; }

    private:
        std::atomic<std::uint64_t>* transits_;
    };

    [[nodiscard]] bool nothing_moved_since(std::uint64_t transits) const noexcept {
        return transits % 2 == 0 && transits_.load() == transits;
    }

    /// `soon` is not before the moment when the `get` began.
    BOOST_FORCEINLINE static std::optional<Entry<Value>> read(Item& item, Instant soon) {
        if (item.stamp.expired_at(soon) && item.stamp.expired_at(exact_now())) [[unlikely]] {
            return std::nullopt;
        }
        item.stamp.add_use();
        return item.payload.copy();
    }

    BOOST_FORCEINLINE bool pin_if_holds(Pins::Pin& pin, const Generation& generation, Slot slot,
                                        const Key& key, std::uint64_t hash) const {
        pin.move_to(slot);
        return generation.index.holds(slot, hash) && visible_.load() == &generation &&
               generation.items[slot].key == key;
    }

    BOOST_NOINLINE std::optional<Entry<Value>> search(const Key& key, std::uint64_t hash) {
        const std::uint64_t transits = transits_.load();
        const Generation* generation = visible_.load();
        if (Pins::Pin pin{pins_}; pin && generation != nullptr) {
            const Slot slot = generation->index.find(hash, [&](Slot candidate) {
                generation->items.prefetch(candidate);
                return pin_if_holds(pin, *generation, candidate, key, hash);
            });
            if (slot != no_slot) {
                return read(generation->items[slot], now_or_later());
            }
            if (nothing_moved_since(transits)) {
                return std::nullopt;
            }
        }
        const std::scoped_lock lock{mutex_};
        const Slot slot = find(key, hash);
        return slot == no_slot ? std::nullopt : read(items()[slot], now_or_later());
    }

    // The rest needs the mutex.

    [[nodiscard]] TagIndex& index() const noexcept { return current_->index; }
    [[nodiscard]] SlotArray<Item>& items() const noexcept { return current_->items; }
    [[nodiscard]] Slot capacity() const noexcept { return index().capacity(); }

    [[nodiscard]] Slot find(const Key& key, std::uint64_t hash) const {
        return index().find(hash, [&](Slot slot) { return items()[slot].key == key; });
    }

    /// Removes an entry for a reason other than eviction.
    void withdraw(Slot slot) noexcept {
        policy_.keep_standing(slot, items()[slot].stamp);
        retire(slot);
    }

    void retire(Slot slot) noexcept {
        index().retire(slot, policy_.hash_of(slot));
        retired_.push_back(slot);
        retired_weight_ += policy_.weight_of(slot);
        policy_.remove(slot);
        // At most an eighth retired and four fifths live: there is always a free slot.
        const Slot batch = std::min(max_retired, capacity() / 8);
        if (retired_.size() == batch || retired_weight_ > max_weight_ / 8) {
            wait_until([&] {
                reclaim();
                return retired_.size() < batch;
            });
        }
    }

    /// Frees the retired slots that nobody pins.
    void reclaim() noexcept {
        auto unpinned = retired_.begin();
        pins_.for_each_pinned([&](Slot pinned) {
            if (const auto at = std::find(unpinned, retired_.end(), pinned); at != retired_.end()) {
                std::iter_swap(at, unpinned++);
            }
        });
        std::for_each(unpinned, retired_.end(), [this](Slot slot) { free_slot(slot); });
        retired_.erase(unpinned, retired_.end());
        retired_weight_ = 0;
        for (const Slot slot : retired_) {
            retired_weight_ += policy_.weight_of(slot);
        }
    }

    void free_slot(Slot slot) noexcept {
        items().destroy(slot);
        index().release(slot);
    }

    /// Looks at the next `count` slots, and removes the entries that have expired by `time`.
    void sweep(Slot count, Instant time) noexcept {
        for (; count != 0; --count) {
            swept_ = (swept_ + 1) & (capacity() - 1);
            if (index().is_live(swept_) && items()[swept_].stamp.expired_at(time)) {
                withdraw(swept_);
            }
        }
    }

    /// Past four fifths, searches get long. A cache at its bound evicts for each entry that it
    /// adds.
    [[nodiscard]] bool should_grow() const noexcept {
        return policy_.size() >= std::uint64_t{capacity()} * 4 / 5 &&
               policy_.weight() < max_weight_;
    }

    /// Entries lie in the order of their hashes, so the first slots are a fair sample.
    [[nodiscard]] std::size_t room_needed() const noexcept {
        RoomChooser chooser;
        if constexpr (Item::uses_room) {
            for (Slot slot = 0; slot < std::min(capacity(), sampled_slots); ++slot) {
                if (index().is_live(slot)) {
                    chooser.add(items()[slot].payload.length());
                }
            }
        }
        return chooser.best();
    }

    void grow() {
        auto next = std::make_unique<Generation>(capacity() * 2, room_needed());
        S3Fifo next_policy{capacity() * 2, max_weight_};
        std::vector<Slot> moved_to(capacity(), no_slot);
        {
            const Transit transit{*this};
            visible_.store(nullptr);
            pins_.wait_for_readers();
            for (Slot slot = 0; slot < capacity(); ++slot) {
                if (index().is_live(slot)) {
                    moved_to[slot] = move_entry(slot, *next);
                }
            }
            visible_.store(next.get());
        }
        destroy_items();
        next->previous = std::move(current_);
        current_ = std::move(next);
        next_policy.adopt(policy_, moved_to);
        policy_ = std::move(next_policy);
    }

    /// Gives the new slot, or `no_slot` if the move throws: that entry is evicted.
    Slot move_entry(Slot slot, Generation& next) noexcept {
        const std::uint64_t hash = policy_.hash_of(slot);
        const Slot target = next.index.free_slot_for(hash);
        try {
            next.items.fill(target, std::move(items()[slot]));
        } catch (...) {
            return no_slot;
        }
        next.index.publish(target, hash);
        return target;
    }

    /// Ends the current generation, in which no reader may be.
    void destroy_items() noexcept {
        for (Slot slot = 0; slot < capacity(); ++slot) {
            if (!index().is_free(slot)) {
                items().destroy(slot);
            }
        }
        items().deallocate();
        retired_.clear();
        retired_weight_ = 0;
    }

    // Three groups, on separate cache lines: what only writers use, what they seldom change, and
    // what they change only for a transit.
    mutable std::mutex mutex_;
    std::size_t max_weight_;
    std::unique_ptr<Generation> current_ = std::make_unique<Generation>(first_capacity, 0);
    S3Fifo policy_{first_capacity, max_weight_};
    std::vector<Slot> retired_;
    std::size_t retired_weight_ = 0;
    Slot swept_ = 0;

    alignas(cache_line_size) std::atomic<const Generation*> visible_{current_.get()};
    Pins pins_;

    alignas(cache_line_size) std::atomic<std::uint64_t> transits_{0};
};

} // namespace serial_router::detail::memory
