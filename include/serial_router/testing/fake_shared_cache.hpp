#pragma once

#include <serial_router/key_hash.hpp>
#include <serial_router/shared_cache.hpp>
#include <serial_router/testing/detail/fake_clock.hpp>
#include <serial_router/testing/fault_controls.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace serial_router::testing {

/// A `SharedCache` in memory, with the faults of `FaultControls`. Copies share everything; give
/// each router its own `connect()` to cut its link alone.
template <RouterKey Key, class Value>
class FakeSharedCache : public FaultControls<Key> {
    using TimePoint = detail::FakeClock::TimePoint;

    struct Mark {
        ClaimId token;
        TimePoint expiry;
    };

    struct Slot {
        std::optional<Entry<Value>> entry;
        std::optional<ClaimId> lease;
        TimePoint expiry;        ///< Of the entry or the lease.
        std::uint64_t epoch = 0; ///< Likewise.
        std::vector<Mark> marks;

        void drop_entry_and_lease() {
            entry.reset();
            lease.reset();
        }

        void drop_mark(ClaimId token) {
            std::erase_if(marks, [&](const Mark& mark) { return mark.token == token; });
        }
    };

public:
    static constexpr bool thread_safe = true;
    using Claims = std::span<const Claim<Key>>;
    using Duration = std::chrono::milliseconds;
    using Clock = detail::FakeClock::Source;
    using Snapshot = std::unordered_map<Key, Slot, KeyHash<Key>>;

    FakeSharedCache() : FakeSharedCache(std::chrono::steady_clock::now) {}
    explicit FakeSharedCache(Clock clock) : data_(std::make_shared<Data>(std::move(clock))) {}

    /// Another link to the same server, with faults and counters of its own.
    [[nodiscard]] FakeSharedCache connect() const { return this->relinked(*this); }

    std::vector<std::optional<Entry<Value>>> get_many(std::span<const Key> keys) {
        return each(Op::get, keys, [](Data& data, const Key& key) { return data.at(key).entry; });
    }

    std::vector<LeaseReply<Value>> lease(Claims claims, Duration ttl) {
        return each(Op::lease, claims, [ttl](Data& data, const Claim<Key>& claim) {
            Slot& slot = data.at(claim.key);
            if (slot.entry) {
                return LeaseReply<Value>{LeaseStatus::cached, *slot.entry};
            }
            if (slot.lease || !slot.marks.empty()) {
                return LeaseReply<Value>{slot.lease ? LeaseStatus::leased : LeaseStatus::marked};
            }
            slot.lease = claim.token;
            data.stamp(slot, ttl);
            return LeaseReply<Value>{LeaseStatus::granted};
        });
    }

    void renew(Claims claims, Duration ttl) {
        each(Op::renew, claims, [ttl](Data& data, const Claim<Key>& claim) {
            if (Slot& slot = data.at(claim.key); slot.lease == claim.token) {
                data.stamp(slot, ttl);
            }
        });
    }

    void release(Claims claims) {
        each(Op::release, claims, [](Data& data, const Claim<Key>& claim) {
            if (Slot& slot = data.at(claim.key); slot.lease == claim.token) {
                slot.lease.reset();
            }
        });
    }

    std::vector<bool> fill(std::span<const Fill<Key, Value>> fills) {
        return each(Op::fill, fills, [](Data& data, const Fill<Key, Value>& fill) {
            Slot& slot = data.at(fill.key);
            if (slot.lease != fill.token) {
                return false;
            }
            slot.lease.reset();
            slot.entry = fill.entry;
            data.stamp(slot, fill.ttl);
            return true;
        });
    }

    void mark(Claims claims, Duration ttl) {
        each(Op::mark, claims, [ttl](Data& data, const Claim<Key>& claim) {
            Slot& slot = data.at(claim.key);
            slot.drop_entry_and_lease();
            slot.drop_mark(claim.token);
            slot.marks.push_back({claim.token, data.clock.expiry(ttl)});
        });
    }

    void unmark(Claims claims) {
        each(Op::unmark, claims, [](Data& data, const Claim<Key>& claim) {
            Slot& slot = data.at(claim.key);
            slot.drop_entry_and_lease();
            slot.drop_mark(claim.token);
        });
    }

    void erase_many(std::span<const Key> keys) {
        each(Op::erase, keys,
             [](Data& data, const Key& key) { data.at(key).drop_entry_and_lease(); });
    }

    void clear() {
        this->run(Op::erase, std::span<const Key>{}, [data = data_](auto /*keys*/) {
            const std::lock_guard lock{data->mutex};
            for (auto& [key, slot] : data->slots) {
                slot.drop_entry_and_lease();
            }
        });
    }

    // The test's own access, which is neither counted nor struck by faults.

    [[nodiscard]] std::optional<Entry<Value>> peek(const Key& key) const {
        const std::lock_guard lock{data_->mutex};
        return data_->at(key).entry;
    }

    [[nodiscard]] bool leased(const Key& key) const {
        const std::lock_guard lock{data_->mutex};
        return data_->at(key).lease.has_value();
    }

    /// The number of live marks.
    [[nodiscard]] std::size_t marks(const Key& key) const {
        const std::lock_guard lock{data_->mutex};
        return data_->at(key).marks.size();
    }

    /// Replaces whatever the key holds.
    void plant(const Key& key, const Entry<Value>& entry) {
        const std::lock_guard lock{data_->mutex};
        data_->slots.insert_or_assign(key, Slot{entry, {}, TimePoint::max(), data_->epoch, {}});
    }

    /// Drops whatever the key holds, marks too.
    void evict(const Key& key) {
        const std::lock_guard lock{data_->mutex};
        data_->slots.erase(key);
    }

    void flush() {
        const std::lock_guard lock{data_->mutex};
        data_->slots.clear();
    }

    /// Moves the server's clock ahead.
    void advance(Duration duration) {
        const std::lock_guard lock{data_->mutex};
        data_->clock.advance(duration);
    }

    [[nodiscard]] Snapshot snapshot() const {
        const std::lock_guard lock{data_->mutex};
        return data_->slots;
    }

    /// A restart or a failover. It begins a new epoch, so of the snapshot only the marks count.
    void restore(Snapshot snapshot) {
        const std::lock_guard lock{data_->mutex};
        data_->slots = std::move(snapshot);
        ++data_->epoch;
    }

private:
    struct Data {
        explicit Data(Clock source) : clock(std::move(source)) {}

        /// The key's slot, rid of what has expired or is from an earlier epoch.
        Slot& at(const Key& key) {
            Slot& slot = slots[key];
            const TimePoint now = clock.now();
            if (slot.expiry <= now || slot.epoch != epoch) {
                slot.drop_entry_and_lease();
            }
            std::erase_if(slot.marks, [&](const Mark& mark) { return mark.expiry <= now; });
            return slot;
        }

        void stamp(Slot& slot, Duration ttl) const {
            slot.expiry = clock.expiry(ttl);
            slot.epoch = epoch;
        }

        std::mutex mutex;
        detail::FakeClock clock;
        std::uint64_t epoch = 0;
        Snapshot slots;
    };

    /// One call, which applies `step` to each item and gathers its results, if it has any.
    template <class Item, class Step>
    auto each(Op op, std::span<const Item> items, Step step) {
        return this->run(op, items, [data = data_, step](std::span<const Item> batch) {
            using Result = std::invoke_result_t<Step, Data&, const Item&>;
            const std::lock_guard lock{data->mutex};
            if constexpr (std::is_void_v<Result>) {
                for (const Item& item : batch) {
                    step(*data, item);
                }
            } else {
                std::vector<Result> results;
                results.reserve(batch.size());
                for (const Item& item : batch) {
                    results.push_back(step(*data, item));
                }
                return results;
            }
        });
    }

    std::shared_ptr<Data> data_;
};

} // namespace serial_router::testing
