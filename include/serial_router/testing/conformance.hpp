#pragma once

#include <serial_router/cache.hpp>
#include <serial_router/store.hpp>
#include <serial_router/testing/conformance_report.hpp>
#include <serial_router/testing/detail/adapter_host.hpp>
#include <serial_router/testing/detail/plain_cache_clauses.hpp>
#include <serial_router/testing/detail/shared_cache_clauses.hpp>
#include <serial_router/testing/detail/store_clauses.hpp>

#include <concepts>
#include <cstddef>
#include <utility>

namespace serial_router::testing {

/// Checks a Store against the contract of each member that it has.
///
/// `source` is a thread-safe adapter that was never attached, or a function that makes adapters
/// to the same data. The check attaches and detaches them as a router does.
/// `save_in_transaction(transaction_type&, key, value)` lets it see what `transact` commits.
template <class Source, class Key, std::equality_comparable Value,
          class SaveInTransaction = std::nullptr_t>
    requires Store<typename detail::AdapterOf<Source>::type, Key>
[[nodiscard]] ConformanceReport check_store(Source&& source, const Samples<Key, Value>& samples,
                                            const ConformanceOptions& options = {},
                                            SaveInTransaction save_in_transaction = nullptr) {
    using S = typename detail::AdapterOf<Source>::type;
    detail::AdapterHost<S> host{std::in_place, std::forward<Source>(source)};
    return detail::StoreClauses<S, Key, SaveInTransaction>{host, samples, options}.check(
        save_in_transaction);
}

/// The same for a shared or a plain cache, which must have room for the samples. One that has
/// `clear` is emptied.
template <class Source, class Key, std::equality_comparable Value>
    requires Cache<typename detail::AdapterOf<Source>::type, Key, Value>
[[nodiscard]] ConformanceReport check_cache(Source&& source, const Samples<Key, Value>& samples,
                                            const ConformanceOptions& options = {}) {
    using C = typename detail::AdapterOf<Source>::type;
    detail::AdapterHost<C> host{std::in_place, std::forward<Source>(source)};
    if constexpr (SharedCache<C, Key, Value>) {
        return detail::SharedCacheClauses<C, Key, Value>{host, samples, options}.check();
    } else {
        return detail::PlainCacheClauses<C, Key, Value>{host, samples, options}.check();
    }
}

} // namespace serial_router::testing
