#pragma once

#include <serial_router/detail/adapter_traits.hpp>
#include <serial_router/detail/awaited.hpp>
#include <serial_router/detail/key_calls.hpp>
#include <serial_router/store.hpp>

namespace serial_router::detail {

/// A call of `write`. It overrides the member that its `form` names.
template <class Key, Store<Key> S>
struct FunctionWrite : WriteCall<Key, typename S::value_type> {
    using WriteCall<Key, typename S::value_type>::WriteCall;

    virtual void run(WriteTarget<S>& /*target*/) {}
    virtual boost::asio::awaitable<void> start(WriteTarget<S>& /*target*/) { return {}; }
};

} // namespace serial_router::detail
