#pragma once

#include <serial_router/cache.hpp>
#include <serial_router/detail/adapter_traits.hpp>
#include <serial_router/key_hash.hpp>
#include <serial_router/store.hpp>

#include <concepts>

// Turns the usual mistakes in an adapter into one-line messages. An optional member with the wrong
// signature is an error too, since it would otherwise be passed over in silence.

namespace serial_router::detail {

template <class S, class Key>
constexpr bool check_optional_store_members() {
    static_assert(
        LoadsMany<S, Key> || !requires { &S::load_many; },
        "serial_router: load_many must be std::vector<std::optional<value_type>> "
        "load_many(std::span<const Key>)");
    static_assert(
        Saves<S, Key> || !requires { &S::save; },
        "serial_router: save must take (const Key&, const value_type&)");
    static_assert(
        Erases<S, Key> || !requires { &S::erase; },
        "serial_router: the Store's erase must take (const Key&)");
    static_assert(
        Modifies<S, Key> || !requires { &S::modify; },
        "serial_router: modify must take (const Key&, const sr::Modifier<value_type>&)");
    static_assert(
        CommitsGroups<S, Key> || !requires { &S::commit_group; },
        "serial_router: commit_group must take (const Key&, sr::WriteGroup<value_type>&)");
    static_assert(
        Transacts<S> || !requires { &S::transact; },
        "serial_router: transact must take (const sr::CommitDeadline&, const "
        "std::function<void(transaction_type&)>&)");
    static_assert(
        KnowsRejections<S> || !requires { &S::is_rejection; },
        "serial_router: is_rejection must be bool is_rejection(std::exception_ptr)");
    return true;
}

template <class C, class Key, class Value>
constexpr bool check_cache() {
    if constexpr (requires {
                      &C::lease;
                      &C::mark;
                  }) {
        static_assert(SharedCache<C, Key, Value>,
                      "serial_router: the Cache has lease and mark but is no sr::SharedCache of "
                      "this Key and the Store's value_type");
    } else {
        static_assert(Cache<C, Key, Value>,
                      "serial_router: a Cache needs std::optional<sr::Entry<V>> get(key), "
                      "set(key, const sr::Entry<V>&, std::chrono::milliseconds) and erase(key), "
                      "where V is the Store's value_type");
    }
    if constexpr (Cache<C, Key, Value>) {
        static_assert(
            !InProcess<C> ||
                !(SharedCache<C, Key, Value> || cache_members<C, Key, Value>().awaitable),
            "serial_router: an in_process cache must be a plain cache with no awaitable member");
        static_assert(
            Attaches<C> || !requires { &C::attach; },
            "serial_router: attach must take (const sr::AdapterContext&)");
    }
    return Cache<C, Key, Value>;
}

template <class Key, class S, class C>
constexpr bool check_adapters() {
    if constexpr (!RouterKey<Key>) {
        static_assert(RouterKey<Key>, "serial_router: a Key must be copyable and have == and a "
                                      "std::hash or hash_value, or be a tuple of such");
        return false;
    } else if constexpr (!requires { requires std::copy_constructible<typename S::value_type>; }) {
        static_assert(Store<S, Key>,
                      "serial_router: a Store needs `using value_type = ...`, a copyable type");
        return false;
    } else if constexpr (!Store<S, Key>) {
        static_assert(Store<S, Key>,
                      "serial_router: a Store needs std::optional<value_type> load(const Key&)");
        return false;
    } else {
        return check_optional_store_members<S, Key>() &&
               check_cache<C, Key, typename S::value_type>();
    }
}

} // namespace serial_router::detail
