#pragma once

#include <serial_router/cache.hpp>
#include <serial_router/store.hpp>

#include <chrono>
#include <optional>
#include <utility>

/// The usual ways to put a cache before a database, to compare SerialRouter with. Each borrows a
/// Store and a plain cache whose members block and are thread-safe, and is thread-safe itself.
namespace rivals {

inline constexpr std::chrono::milliseconds default_ttl = std::chrono::minutes{10};

/// A read that misses loads the row and caches it. A write commits, then deletes the entry.
///
/// Its flaw: a load that began before the commit may be cached after the delete, and then stays.
template <class Key, serial_router::Store<Key> Store,
          serial_router::PlainCache<Key, typename Store::value_type> Cache>
class CacheAside {
public:
    using Row = std::optional<typename Store::value_type>;

    CacheAside(Store& store, Cache& cache, std::chrono::milliseconds ttl = default_ttl)
        : store_{store}, cache_{cache}, ttl_{ttl} {}

    Row get(const Key& key) {
        auto entry = cache_.get(key);
        return entry ? std::move(entry->value) : refresh(key);
    }

    /// Loads the row and caches it, or the fact that there is none.
    Row refresh(const Key& key) {
        serial_router::Entry<typename Store::value_type> entry{store_.load(key)};
        cache_.set(key, entry, ttl_);
        return std::move(entry.value);
    }

    void put(const Key& key, const typename Store::value_type& value) {
        store_.save(key, value);
        cache_.erase(key);
    }

    void erase(const Key& key) {
        store_.erase(key);
        cache_.erase(key);
    }

    /// Gives the row as it was stored.
    template <class Change>
    Row update(const Key& key, const Change& change) {
        Row stored;
        store_.modify(key, [&](Row row) { return stored = change(std::move(row)); });
        cache_.erase(key);
        return stored;
    }

private:
    Store& store_;
    Cache& cache_;
    std::chrono::milliseconds ttl_;
};

} // namespace rivals
