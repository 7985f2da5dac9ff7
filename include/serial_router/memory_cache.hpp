#pragma once

#include <serial_router/detail/memory/stamp.hpp>
#include <serial_router/detail/memory/table.hpp>
#include <serial_router/entry.hpp>
#include <serial_router/key_hash.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace serial_router {

/// A bounded plain cache in this process's memory. It starts small and grows to its bound; then it
/// evicts, keeping what is read often over what a scan brought in.
///
/// Every member is thread-safe, and `get`, `set` and `erase` are linearizable for each key. Hits
/// take no lock and scale with threads; writes take turns. The copy, move, comparison and
/// destruction of a key or value must not call the cache that holds it. A cache that was moved from
/// may only be assigned to or destroyed.
template <RouterKey Key, std::copy_constructible Value>
class MemoryCache {
public:
    static constexpr bool in_process = true;
    static constexpr bool thread_safe = true;
    static constexpr std::size_t default_max_entries = 100'000;

    /// Gives an entry's weight, in the unit of the bound; 0 counts as 1. It is called once for each
    /// `set`, on that thread, with no lock held.
    using Weigher = std::function<std::size_t(const Key&, const Entry<Value>&)>;

    MemoryCache() : MemoryCache(default_max_entries) {}

    /// Throws `std::invalid_argument` unless `max_entries` is from 1 to a billion.
    explicit MemoryCache(std::size_t max_entries)
        : MemoryCache("max_entries", max_entries, detail::memory::entry_limit) {}

    /// Throws `std::invalid_argument` if `weigher` is empty, or `max_weight` is 0 or so large that
    /// it must have been negative.
    MemoryCache(std::size_t max_weight, Weigher weigher)
        : MemoryCache("max_weight", max_weight, std::numeric_limits<std::ptrdiff_t>::max()) {
        if (!weigher) {
            throw std::invalid_argument{"MemoryCache: the weigher is empty"};
        }
        weigher_ = std::move(weigher);
    }

    /// A copy of the key's entry, unless its `ttl` has passed.
    [[nodiscard]] BOOST_FORCEINLINE std::optional<Entry<Value>> get(const Key& key) const {
        return table_->get(key, KeyHash<Key>{}(key));
    }

    /// Replaces the key's entry; a `ttl` of `milliseconds::max()` never ends. The key is left with
    /// no entry if `ttl` is not positive, if the entry outweighs the whole bound, or if this
    /// throws.
    void set(const Key& key, const Entry<Value>& entry, std::chrono::milliseconds ttl) {
        try {
            if (try_set(key, entry, ttl)) {
                return;
            }
        } catch (...) {
            erase(key);
            throw;
        }
        erase(key);
    }

    void erase(const Key& key) { table_->erase(key, KeyHash<Key>{}(key)); }

    /// Removes every entry. The table keeps the size that it has grown to.
    void clear() { table_->remove_expired(detail::memory::Instant::max()); }

    /// Frees all expired entries now. Each `set` frees a few, so only an idle cache needs this.
    void remove_expired() { table_->remove_expired(detail::memory::exact_now()); }

    /// The number of entries, counting expired ones that are not yet freed.
    [[nodiscard]] std::size_t size() const { return table_->size(); }

    /// The total weight of those entries. Without a weigher each weighs 1.
    [[nodiscard]] std::size_t weight() const { return table_->weight(); }

private:
    using Table = detail::memory::Table<Key, Value>;

    MemoryCache(const char* name, std::size_t bound, std::size_t highest)
        : table_{std::make_unique<Table>(bound)} {
        if (bound == 0 || bound > highest) {
            throw std::invalid_argument{std::string{"MemoryCache: "} + name +
                                        " must be from 1 to " + std::to_string(highest) + ", not " +
                                        std::to_string(bound)};
        }
    }

    bool try_set(const Key& key, const Entry<Value>& entry, std::chrono::milliseconds ttl) {
        const auto now = detail::memory::exact_now();
        const std::size_t weight = weigher_ ? std::max<std::size_t>(weigher_(key, entry), 1) : 1;
        if (ttl.count() <= 0 || weight > table_->max_weight()) {
            return false;
        }
        const auto expiry = detail::memory::expiry_after(now, ttl);
        table_->set({expiry, key, entry}, KeyHash<Key>{}(key), weight, now);
        return true;
    }

    std::unique_ptr<Table> table_;
    Weigher weigher_;
};

} // namespace serial_router
