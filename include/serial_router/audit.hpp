#pragma once

#include <serial_router/detail/auditor.hpp>
#include <serial_router/detail/background.hpp>
#include <serial_router/router.hpp>

#include <chrono>
#include <concepts>
#include <memory>
#include <stdexcept>

namespace serial_router {

struct AuditOptions {
    /// The pause between samples. Each costs a cache read and a store read.
    std::chrono::milliseconds interval{1'000};
    /// A mismatch counts only if it stays the same for this long. Keep it above the time that a
    /// second delete or an outbox takes.
    std::chrono::milliseconds grace{2'000};
};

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
            router.runtime_,
            detail::Auditor<Key, Value>(router.runtime_, options.interval, options.grace));
    }

private:
    std::unique_ptr<detail::BackgroundThread> thread_;
};

} // namespace serial_router
