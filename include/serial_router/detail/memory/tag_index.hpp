#pragma once

#include <serial_router/detail/memory/slot_array.hpp>

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace serial_router::detail::memory {

/// Finds the slots that may hold a hash, without touching the slots themselves. One thread may
/// change it while any number search it.
///
/// Each slot has a one-byte tag: free, retired, or eight bits of its key's hash. The eight tags of
/// a bucket are one atomic word. A key whose bucket is full goes further along its probe sequence
/// and is counted in each bucket that it passes, so a search ends at the first count of zero, and
/// removal leaves no tombstones.
class TagIndex {
public:
    static constexpr Slot bucket_size = 8;

    /// `capacity` is a power of two, and at least `bucket_size`.
    explicit TagIndex(Slot capacity)
        : hash_shift_{64 - std::countr_zero(capacity)}, bucket_count_{capacity / bucket_size},
          tags_(bucket_count_), passed_(std::size_t{bucket_count_} * counts_per_bucket) {}

    [[nodiscard]] Slot capacity() const noexcept { return bucket_count_ * bucket_size; }

    /// Where a hash goes if that slot is free, as it is for most: worth fetching before the search.
    [[nodiscard]] Slot preferred_slot(std::uint64_t hash) const noexcept {
        return static_cast<Slot>(hash >> hash_shift_);
    }

    /// The first slot tagged with `hash` that `accept` takes, or `no_slot`. A slot that holds the
    /// hash throughout the search is never skipped.
    template <class Accept>
    [[nodiscard]] Slot find(std::uint64_t hash, Accept accept) const {
        Slot bucket = home_of(hash);
        for (Slot left = bucket_count_; left != 0; --left) {
            for (auto found = matches(bucket, tag_of(hash)); found != 0; found &= found - 1) {
                if (const Slot slot = first_slot(bucket, found); accept(slot)) [[likely]] {
                    return slot;
                }
            }
            if (passed_[count_of(bucket, hash)].load() == 0) {
                break;
            }
            bucket = next_of(bucket, hash);
        }
        return no_slot;
    }

    /// The first slot that `find` would offer, if it is in the hash's own bucket; else `no_slot`.
    [[nodiscard]] Slot likeliest_slot(std::uint64_t hash) const noexcept {
        const auto found = matches(home_of(hash), tag_of(hash));
        return found != 0 ? first_slot(home_of(hash), found) : no_slot;
    }

    [[nodiscard]] bool may_hold(std::uint64_t hash) const noexcept {
        return find(hash, [](Slot) { return true; }) != no_slot;
    }

    [[nodiscard]] bool holds(Slot slot, std::uint64_t hash) const noexcept {
        return tag_at(slot) == tag_of(hash);
    }

    [[nodiscard]] bool is_live(Slot slot) const noexcept { return tag_at(slot) > retired; }
    [[nodiscard]] bool is_free(Slot slot) const noexcept { return tag_at(slot) == vacant; }

    /// The slot that `hash` should take. There must be a free one.
    [[nodiscard]] Slot free_slot_for(std::uint64_t hash) const noexcept {
        const std::uint64_t from_preferred = ~std::uint64_t{0} << shift_of(preferred_slot(hash));
        for (Slot bucket = home_of(hash);; bucket = next_of(bucket, hash)) {
            if (const auto found = matches(bucket, vacant); found != 0) {
                const auto nearest = found & from_preferred;
                return first_slot(bucket, nearest != 0 ? nearest : found);
            }
        }
    }

    /// Lets searches find a slot that `free_slot_for` gave.
    void publish(Slot slot, std::uint64_t hash) noexcept {
        for (Slot at = home_of(hash); at != slot / bucket_size; at = next_of(at, hash)) {
            ++passed_[count_of(at, hash)];
        }
        set_tag(slot, tag_of(hash));
    }

    /// Hides a slot from searches, but keeps it taken until `release`.
    void retire(Slot slot, std::uint64_t hash) noexcept {
        set_tag(slot, retired);
        for (Slot at = home_of(hash); at != slot / bucket_size; at = next_of(at, hash)) {
            --passed_[count_of(at, hash)];
        }
    }

    void release(Slot slot) noexcept { set_tag(slot, vacant); }

private:
    using Tag = std::uint8_t;
    static constexpr Tag vacant = 0;
    static constexpr Tag retired = 1;
    static constexpr unsigned tag_bits = 8;
    /// Each counts a share of the hashes, so that most are zero even when the table is full.
    static constexpr std::size_t counts_per_bucket = 4;

    static Tag tag_of(std::uint64_t hash) noexcept {
        const auto tag = static_cast<Tag>(hash);
        return tag > retired ? tag : static_cast<Tag>(tag + retired + 1);
    }

    static std::size_t count_of(Slot bucket, std::uint64_t hash) noexcept {
        return (bucket * counts_per_bucket) + ((hash >> tag_bits) % counts_per_bucket);
    }

    [[nodiscard]] Slot home_of(std::uint64_t hash) const noexcept {
        return preferred_slot(hash) / bucket_size;
    }

    /// The step is odd, so the sequence visits every bucket.
    [[nodiscard]] Slot next_of(Slot bucket, std::uint64_t hash) const noexcept {
        return (bucket + (static_cast<Slot>(hash >> tag_bits) | 1U)) & (bucket_count_ - 1);
    }

    /// A word with the top bit set in each byte where the bucket has `tag`.
    [[nodiscard]] std::uint64_t matches(Slot bucket, Tag tag) const noexcept {
        constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
        constexpr std::uint64_t low_bits = each_byte * 0x7f;
        const std::uint64_t difference = tags_[bucket].load() ^ (each_byte * tag);
        return ~(((difference & low_bits) + low_bits) | difference | low_bits);
    }

    static Slot first_slot(Slot bucket, std::uint64_t found) noexcept {
        return (bucket * bucket_size) + (static_cast<Slot>(std::countr_zero(found)) / tag_bits);
    }

    static unsigned shift_of(Slot slot) noexcept { return (slot % bucket_size) * tag_bits; }

    [[nodiscard]] Tag tag_at(Slot slot) const noexcept {
        return static_cast<Tag>(tags_[slot / bucket_size].load() >> shift_of(slot));
    }

    void set_tag(Slot slot, Tag tag) noexcept {
        tags_[slot / bucket_size] ^= static_cast<std::uint64_t>(tag_at(slot) ^ tag)
                                     << shift_of(slot);
    }

    int hash_shift_;
    Slot bucket_count_;
    std::vector<std::atomic<std::uint64_t>> tags_;
    std::vector<std::atomic<std::uint32_t>> passed_;
};

} // namespace serial_router::detail::memory
