#pragma once

#include <serial_router/detail/background.hpp>
#include <serial_router/detail/relay_loop.hpp>
#include <serial_router/relay_options.hpp>
#include <serial_router/retry_queue.hpp>
#include <serial_router/router.hpp>

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <utility>

namespace serial_router {

/// Carries deletes from a `DeleteSource`, such as an outbox, to a router's cache, on a thread of
/// its own, until it is destroyed or the router closes. Given a `RetryQueue`, it also copies the
/// router's failed and delayed deletes there, so that they outlive the process.
///
/// While it knows of deletes that it cannot deliver, or that have waited past `max_lag`, the
/// router's reads bypass the cache. Failures go to `Options::on_event` and are retried.
class Relay {
public:
    /// Relays a first batch before it returns, and does not fail if a server is down. Throws
    /// `std::invalid_argument` for a senseless option.
    template <class Key, class S, class C, DeleteSource<Key> Source>
    Relay(SerialRouter<Key, S, C>& router, Source source, const RelayOptions& options = {}) {
        using Router = SerialRouter<Key, S, C>;
        Router::check_clear();
        if (options.max_batch == 0 || options.max_buffered == 0 || options.max_lag.count() <= 0) {
            throw std::invalid_argument("serial_router: RelayOptions::max_batch, max_lag and "
                                        "max_buffered must be above zero");
        }
        if (options.max_batch > 1'000'000) {
            throw std::invalid_argument(
                "serial_router: RelayOptions::max_batch must be at most a million");
        }
        auto loop = std::make_unique<detail::RelayLoop<Key, typename Router::value_type, Source>>(
            router.runtime_, std::move(source), options, InProcess<typename Router::C>);
        thread_ = std::make_unique<detail::BackgroundThread>(
            router.runtime_,
            [loop = std::move(loop)](const std::stop_token& stop) { loop->run(stop); });
    }

private:
    std::unique_ptr<detail::BackgroundThread> thread_;
};

} // namespace serial_router
