#pragma once

#include <serial_router/entry.hpp>
#include <serial_router/key_hash.hpp>
#include <serial_router/testing/detail/fake_clock.hpp>
#include <serial_router/testing/fault_controls.hpp>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

namespace serial_router::testing {

/// A plain cache outside the process, with the faults of `FaultControls`. Copies share everything.
template <RouterKey Key, class Value>
class FakeCache : public FaultControls<Key> {
public:
    static constexpr bool thread_safe = true;
    using Clock = detail::FakeClock::Source;

    FakeCache() : FakeCache(std::chrono::steady_clock::now) {}
    explicit FakeCache(Clock clock) : data_(std::make_shared<Data>(std::move(clock))) {}

    /// Another link to the same entries, with faults and counters of its own.
    [[nodiscard]] FakeCache connect() const { return this->relinked(*this); }

    std::optional<Entry<Value>> get(const Key& key) {
        return this->run(Op::get, std::span{&key, 1},
                         [data = data_](auto keys) { return data->find(keys.front()); });
    }

    void set(const Key& key, const Entry<Value>& entry, std::chrono::milliseconds ttl) {
        this->run(Op::set, std::span{&key, 1},
                  [data = data_, entry, ttl](auto keys) { data->put(keys.front(), entry, ttl); });
    }

    void erase(const Key& key) {
        this->run(Op::erase, std::span{&key, 1},
                  [data = data_](auto keys) { data->drop(keys.front()); });
    }

    void clear() {
        this->run(Op::erase, std::span<const Key>{}, [data = data_](auto /*keys*/) {
            const std::lock_guard lock{data->mutex};
            data->entries.clear();
        });
    }

    // The test's own access, which is neither counted nor struck by faults.

    [[nodiscard]] std::optional<Entry<Value>> peek(const Key& key) const {
        return data_->find(key);
    }

    void plant(const Key& key, const Entry<Value>& entry) {
        data_->put(key, entry, std::chrono::milliseconds::max());
    }

    void evict(const Key& key) { data_->drop(key); }

    void flush() {
        const std::lock_guard lock{data_->mutex};
        data_->entries.clear();
    }

    /// Moves the cache's clock ahead.
    void advance(std::chrono::milliseconds duration) {
        const std::lock_guard lock{data_->mutex};
        data_->clock.advance(duration);
    }

private:
    struct Stored {
        Entry<Value> entry;
        detail::FakeClock::TimePoint expiry;
    };

    struct Data {
        explicit Data(Clock source) : clock(std::move(source)) {}

        std::optional<Entry<Value>> find(const Key& key) {
            const std::lock_guard lock{mutex};
            const auto found = entries.find(key);
            if (found == entries.end() || found->second.expiry <= clock.now()) {
                return std::nullopt;
            }
            return found->second.entry;
        }

        void put(const Key& key, const Entry<Value>& entry, std::chrono::milliseconds ttl) {
            const std::lock_guard lock{mutex};
            entries.insert_or_assign(key, Stored{entry, clock.expiry(ttl)});
        }

        void drop(const Key& key) {
            const std::lock_guard lock{mutex};
            entries.erase(key);
        }

        std::mutex mutex;
        detail::FakeClock clock;
        std::unordered_map<Key, Stored, KeyHash<Key>> entries;
    };

    std::shared_ptr<Data> data_;
};

} // namespace serial_router::testing
