#pragma once

#include <serial_router/detail/key_text.hpp>
#include <serial_router/detail/time.hpp>
#include <serial_router/key_hash.hpp>
#include <serial_router/stats.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// Finds the keys that get the most calls: a Misra-Gries summary of one call in 256, in which the
/// past fades by half with every million calls. Thread-safe.
class HotKeys {
public:
    explicit HotKeys(std::size_t reported)
        : reported_(reported), counters_(reported > 0 ? 128 + (4 * reported) : 0) {}

    template <RouterKey Key>
    void count(const Key& key) noexcept {
        if (reported_ > 0) [[unlikely]] {
            sample(key);
        }
    }

    [[nodiscard]] std::vector<HotKey> hottest() {
        const std::lock_guard lock(mutex_);
        std::vector<HotKey> keys;
        for (auto next = counters_.begin(); keys.size() < reported_; ++next) {
            std::swap(*next, *std::max_element(next, counters_.end()));
            if (next->count == 0) {
                break;
            }
            keys.push_back({next->text, static_cast<double>(next->count) / samples_});
        }
        return keys;
    }

private:
    struct Counter {
        bool operator<(const Counter& other) const noexcept { return count < other.count; }

        std::uint64_t hash = 0;
        std::uint32_t count = 0; ///< Zero if it is free.
        std::string text;
    };

    template <RouterKey Key>
    BOOST_NOINLINE void sample(const Key& key) noexcept {
        // A random pick, because every 256th call could be in step with the caller's own loop.
        static thread_local std::uint64_t random =
            mix_bits(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()));
        random = (random * 6'364'136'223'846'793'005U) + 1'442'695'040'888'963'407U;
        if (random >> 56U != 0) {
            return;
        }
        const std::lock_guard lock(mutex_);
        if (Counter* fresh = add(KeyHash<Key>{}(key))) {
            fresh->text = key_text(key);
        }
    }

    /// Returns the key's counter, if that is new.
    Counter* add(std::uint64_t hash) noexcept {
        if (++samples_ == 8192) {
            samples_ /= 2;
            for (Counter& counter : counters_) {
                counter.count /= 2;
            }
        }
        Counter* unused = nullptr;
        for (Counter& counter : counters_) {
            if (counter.count == 0) {
                unused = &counter;
            } else if (counter.hash == hash) {
                ++counter.count;
                return nullptr;
            }
        }
        if (unused != nullptr) {
            unused->hash = hash;
            unused->count = 1;
            return unused;
        }
        for (Counter& counter : counters_) {
            --counter.count;
        }
        return nullptr;
    }

    const std::size_t reported_;
    std::mutex mutex_;
    std::vector<Counter> counters_;
    std::uint32_t samples_ = 0;
};

} // namespace serial_router::detail
