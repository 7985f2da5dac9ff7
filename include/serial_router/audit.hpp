#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/router.hpp>

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <utility>

namespace serial_router {

struct AuditOptions {
    /// The pause between samples. Each costs a cache read and a store read.
    std::chrono::milliseconds interval{1'000};
    /// A mismatch counts only if it stays the same for this long. Keep it above the time that a
    /// second delete or an outbox takes.
    std::chrono::milliseconds grace{2'000};
};

namespace detail {

template <class Key, class Value>
struct Sample : Errand<Key, Value> {
    using Result = std::optional<Key>;

    Sample() : Errand<Key, Value>(Step::none, std::nullopt) {}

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
    Auditor(std::shared_ptr<Driver<Key, Value>> router, const AuditOptions& options)
        : router_(std::move(router)), options_(options) {}

    void operator()(const std::stop_token& stop) {
        while (pause(stop, options_.interval)) {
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
            if (!pause(stop, options_.grace / confirmations)) {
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
    AuditOptions options_;
};

} // namespace detail

/// Now and then takes the key of a read, and compares its cached entry with the store, on a thread
/// of its own, until it is destroyed or the router closes. A stale entry is deleted, counted in
/// `Stats::audit_mismatches` and reported to `Options::on_event`. Hits cost no more for it.
class Audit {
public:
    /// Throws `std::invalid_argument` for a senseless option.
    template <class Key, class S, class C>
    explicit Audit(SerialRouter<Key, S, C>& router, const AuditOptions& options = {}) {
        using Value = typename SerialRouter<Key, S, C>::value_type;
        static_assert(std::equality_comparable<Value>,
                      "serial_router: an Audit needs a value_type with ==");
        if (options.interval.count() <= 0 || options.grace.count() < 0) {
            throw std::invalid_argument(
                "serial_router: AuditOptions::interval must be above zero, and grace not negative");
        }
        thread_ = std::make_unique<detail::BackgroundThread>(
            router.runtime_, detail::Auditor<Key, Value>(router.runtime_, options));
    }

private:
    std::unique_ptr<detail::BackgroundThread> thread_;
};

} // namespace serial_router
