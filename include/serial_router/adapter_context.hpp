#pragma once

#include <serial_router/event.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <chrono>
#include <functional>

namespace serial_router {

/// What a router tells its Store or Cache, through two optional members:
///
///     void attach(const AdapterContext&);  // once, before any other call
///     void detach() noexcept;              // once, when the router stops
///
/// `attach` must not wait for a server, nor fail because one is down. `detach` may be called on
/// any thread, must not wait for `executor`, and must end whatever the adapter keeps running there.
struct AdapterContext {
    /// Where awaitable members are started. It may be run by several threads.
    boost::asio::any_io_executor executor;
    /// `Options::mark_ttl`. A store keeps its server-side timeouts below a third of it.
    std::chrono::milliseconds mark_ttl;
    /// `Options::cache_timeout`. A cache fails a call that has no reply by then.
    std::chrono::milliseconds cache_timeout;
    /// Counts an event and passes it to `Options::on_event`. Thread-safe, and harmless once the
    /// router is gone.
    std::function<void(const Event&)> report;
};

} // namespace serial_router
