#pragma once

#include <serial_router/entry.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace memory_test {

/// The textbook LRU cache, to compare with.
class Lru {
public:
    using Entry = serial_router::Entry<std::int64_t>;

    explicit Lru(std::size_t max_entries) : max_entries_{max_entries} {
        places_.reserve(max_entries + 1);
    }

    std::optional<Entry> get(std::int64_t key) {
        const std::scoped_lock lock{mutex_};
        const auto place = places_.find(key);
        if (place == places_.end() || place->second->expiry <= Clock::now()) {
            return std::nullopt;
        }
        items_.splice(items_.begin(), items_, place->second);
        return items_.front().entry;
    }

    void set(std::int64_t key, const Entry& entry, std::chrono::milliseconds ttl) {
        const Item item{key, entry, Clock::now() + ttl};
        const std::scoped_lock lock{mutex_};
        remove(key);
        if (items_.size() == max_entries_) {
            remove(items_.back().key);
        }
        places_.emplace(key, items_.insert(items_.begin(), item));
    }

    void erase(std::int64_t key) {
        const std::scoped_lock lock{mutex_};
        remove(key);
    }

private:
    using Clock = std::chrono::steady_clock;

    struct Item {
        std::int64_t key;
        Entry entry;
        Clock::time_point expiry;
    };

    void remove(std::int64_t key) {
        if (const auto place = places_.find(key); place != places_.end()) {
            items_.erase(place->second);
            places_.erase(place);
        }
    }

    std::mutex mutex_;
    std::size_t max_entries_;
    std::list<Item> items_;
    std::unordered_map<std::int64_t, std::list<Item>::iterator> places_;
};

} // namespace memory_test
