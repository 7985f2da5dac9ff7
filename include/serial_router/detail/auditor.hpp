#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/detail/blocking_call.hpp>
#include <serial_router/detail/driver.hpp>
#include <serial_router/detail/operations.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace serial_router::detail {

template <class Key, class Value>
struct Sample : Errand<Key, Value> {
    using Result = std::optional<Key>;

    Sample() : Errand<Key, Value>(Step::sample, std::nullopt) {}

    Result take_result() { return std::move(this->key); }
};

/// Gives nothing if the read failed, or the cache has no entry that the router would serve.
template <class Key, class Value>
struct Inspect : Errand<Key, Value> {
    using Result = std::optional<Entry<Value>>;
    using Errand<Key, Value>::Errand;

    Result take_result() {
        if (!this->rows.empty()) {
            return Entry<Value>{std::move(this->rows.front())};
        }
        return this->entries.empty() ? Result() : std::move(this->entries.front());
    }
};

template <class Key, std::equality_comparable Value>
class Auditor {
public:
    Auditor(std::shared_ptr<Driver<Key, Value>> router, Millis interval, Millis grace)
        : router_(std::move(router)), interval_(interval), grace_(grace) {}

    void operator()(const std::stop_token& stop) {
        while (pause(stop, interval_)) {
            try {
                if (const auto key = call_blocking<Sample<Key, Value>>(*router_, Millis{250})) {
                    audit(*key, stop);
                }
            } catch (const Error& error) {
                if (error.code() == errc::closed) {
                    return;
                }
            } catch (...) { // NOLINT(bugprone-empty-catch)
                // A value's own copy or == threw. Skip the sample.
            }
        }
    }

private:
    std::optional<Entry<Value>> read(Step where, const Key& key) {
        return call_blocking<Inspect<Key, Value>>(*router_, Millis{5'000}, where, key);
    }

    /// A write in flight can make one reading of the cache differ from one of the store. To raise a
    /// false alarm it would have to make all of ten readings differ in the same way.
    void audit(const Key& key, const std::stop_token& stop) {
        constexpr int confirmations = 4;
        const auto cached = read(Step::lookup, key);
        const auto stored = cached ? read(Step::direct_read, key) : std::nullopt;
        if (!stored) {
            return;
        }
        bool stale = cached != stored;
        for (int i = 0; stale && i < confirmations; ++i) {
            if (!pause(stop, grace_ / confirmations)) {
                return;
            }
            stale = read(Step::direct_read, key) == stored && read(Step::lookup, key) == cached;
        }
        if (stale) {
            call_blocking<Invalidate<Key>>(*router_, Millis{5'000}, key);
            router_->events()->report({EventKind::stale_entry,
                                       "a cached entry differed from the store, and was deleted"});
        }
        router_->adjust([stale](auto& engine) { engine.count_audit(stale); });
    }

    std::shared_ptr<Driver<Key, Value>> router_;
    Millis interval_;
    Millis grace_;
};

} // namespace serial_router::detail
