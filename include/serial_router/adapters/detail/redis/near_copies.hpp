#pragma once

#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/tracker.hpp>
#include <serial_router/adapters/redis_options.hpp>
#include <serial_router/entry.hpp>
#include <serial_router/memory_cache.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// The decoded copies of a near cache. Thread-safe.
///
/// A copy may be given to a read once the server has answered a command that was sent after the
/// read began: any write that was marked by then has had its invalidation taken in before that
/// answer. Under `max_staleness`, a command that was sent so much earlier will do.
template <class Key, class Value>
class NearCopies {
public:
    using Entries = std::vector<std::optional<Entry<Value>>>;

    /// How far a batch of reads has come.
    struct Lookup {
        struct Unproven {
            std::size_t index;
            std::size_t check;
            Tracker::Stamp stamp;
        };

        std::vector<Unproven> unproven;
        std::vector<std::size_t> checks; ///< One key for each source of the unproven copies.
        std::vector<std::size_t> wanted; ///< The keys that have no copy.
    };

    /// No copy counts for less than its share of the bytes, so one bound keeps both.
    NearCopies(const NearCache& limits, std::shared_ptr<const Tracker> tracker)
        : max_staleness_(limits.max_staleness), tracker_(std::move(tracker)),
          copies_(std::min(limits.max_bytes, share_of(limits) * limits.max_entries),
                  [share = share_of(limits)](const Key&, const Entry<Copy>& copy) {
                      return std::max(share, copy.value->size);
                  }) {}

    [[nodiscard]] bool may_be_stale() const noexcept { return max_staleness_.has_value(); }

    /// The key's copy, if it needs no proof.
    [[nodiscard]] std::optional<Entry<Value>> recent(const Key& key) const {
        auto found = max_staleness_ ? copies_.get(key) : std::nullopt;
        // In this order, so that the invalidations which the time vouches for are seen.
        if (found &&
            found->value->stamp.source->complete_until.load() > Clock::now() - *max_staleness_ &&
            tracker_->is_good(found->value->stamp)) {
            return std::move(found->value->entry);
        }
        return std::nullopt;
    }

    /// Puts the copies that there are into `entries`. All need proof, however recent: the router's
    /// writes may have gone through another worker's cache.
    [[nodiscard]] Lookup look_up(std::span<const Key> keys, Entries& entries) {
        Lookup lookup;
        lookup.unproven.reserve(keys.size());
        std::vector<const Tracker::Source*> sources;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            auto found = copies_.get(keys[i]);
            if (!found || !tracker_->is_good(found->value->stamp)) {
                if (found) {
                    copies_.erase(keys[i]);
                }
                lookup.wanted.push_back(i);
                continue;
            }
            entries[i] = std::move(found->value->entry);
            const Tracker::Stamp& stamp = found->value->stamp;
            const auto check = static_cast<std::size_t>(std::ranges::find(sources, stamp.source) -
                                                        sources.begin());
            if (check == sources.size()) {
                sources.push_back(stamp.source);
                lookup.checks.push_back(i);
            }
            lookup.unproven.push_back({i, check, stamp});
        }
        return lookup;
    }

    /// Takes the copies that `read` has not proven out of `entries`. Those that are worth another
    /// read become the wanted keys.
    void judge(const Operation& read, Lookup& lookup, Entries& entries) const {
        lookup.checks.clear();
        lookup.wanted.clear();
        for (const auto& [index, check, stamp] : std::exchange(lookup.unproven, {})) {
            const Answer& answer = read.answers[check];
            if (answer.kind != Answer::Kind::text || answer.call->source != stamp.source ||
                !tracker_->is_good(stamp)) {
                entries[index].reset();
                if (answer.kind != Answer::Kind::failed) {
                    lookup.wanted.push_back(index);
                }
            }
        }
    }

    /// Only a read makes Redis track a key, so only its entries are kept.
    void keep(const Key& key, const Entry<Value>& entry, const Operation& read, std::size_t row) {
        const Answer& answer = read.answers[row];
        const Tracker::Stamp stamp{answer.call->source, read.tick,
                                   tracker_->cell_of(read.keys[row])};
        if (tracker_->is_good(stamp)) {
            const auto age = Clock::now() - answer.call->sent;
            copies_.set(key, {Copy{entry, stamp, answer.text.size()}},
                        answer.ttl - std::chrono::ceil<std::chrono::milliseconds>(age));
        }
    }

private:
    struct Copy {
        Entry<Value> entry;
        Tracker::Stamp stamp;
        std::size_t size;
    };

    [[nodiscard]] static std::size_t share_of(const NearCache& limits) noexcept {
        return std::max<std::size_t>(limits.max_bytes / limits.max_entries, 1);
    }

    std::optional<std::chrono::milliseconds> max_staleness_;
    std::shared_ptr<const Tracker> tracker_;
    MemoryCache<Key, Copy> copies_;
};

} // namespace serial_router::detail::redis
