#include "inventory_service/http/server.hpp"

#include "inventory_service/http/connection.hpp"
#include "inventory_service/log.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <deque>
#include <future>
#include <list>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

namespace shop::http {
namespace {

using asio::ip::tcp;
using namespace std::chrono_literals;

/// The connections of one event loop.
class Shard {
public:
    Shard(const asio::any_io_executor& executor, const Site& site)
        : site_{site}, timer_{executor},
          watching_{asio::co_spawn(executor, watch(), asio::use_future)} {}

    [[nodiscard]] asio::any_io_executor executor() { return timer_.get_executor(); }

    void adopt(tcp::socket socket) {
        const bool too_many = ++site_.metrics.connections > site_.options.max_connections;
        asio::post(executor(), [this, too_many, socket = std::move(socket)]() mutable {
            const auto added = connections_.emplace(connections_.end(), std::move(socket), site_);
            asio::co_spawn(executor(),
                           too_many ? added->refuse(unavailable("overloaded", "too many clients"))
                                    : added->serve(),
                           // What it throws says only that its client has gone.
                           [this, added](const std::exception_ptr&) {
                               connections_.erase(added);
                               --site_.metrics.connections;
                           });
        });
    }

    /// The result is ready once the last connection has ended.
    std::future<void> drain() {
        asio::post(executor(), [this] {
            draining_ = true;
            std::ranges::for_each(connections_, &Connection::drain);
            timer_.cancel();
        });
        return std::move(watching_);
    }

private:
    asio::awaitable<void> watch() {
        const Options& options = site_.options;
        const auto pause =
            std::clamp(std::min(options.client_timeout, options.idle_timeout) / 4, 10ms, 1000ms);
        while (!draining_ || !connections_.empty()) {
            timer_.expires_after(draining_ ? 10ms : pause);
            co_await timer_.async_wait(asio::as_tuple(asio::deferred));
            const auto now = Connection::Clock::now();
            for (Connection& connection : connections_) {
                connection.enforce_deadline(now);
            }
        }
    }

    const Site& site_;
    asio::steady_timer timer_;
    std::list<Connection> connections_;
    bool draining_ = false;
    std::future<void> watching_;
};

tcp::acceptor listen_on(const asio::any_io_executor& executor, const Options& options) try {
    boost::system::error_code malformed;
    const auto address = asio::ip::make_address(options.address, malformed);
    if (malformed) {
        throw std::invalid_argument{"the address to listen on must be an IP address"};
    }
    return {executor, tcp::endpoint{address, options.port}};
} catch (const boost::system::system_error& error) {
    throw std::runtime_error{"cannot listen on " + options.address + " port " +
                             std::to_string(options.port) + ": " + error.code().message()};
}

} // namespace

class Server::Listener {
public:
    Listener(std::span<EventLoop> loops, Site site)
        : site_{std::move(site)}, acceptor_{listen_on(loops.front().executor(), site_.options)},
          endpoint_{acceptor_.local_endpoint()} {
        for (EventLoop& loop : loops) {
            shards_.emplace_back(loop.executor(), site_);
        }
        accepting_ = asio::co_spawn(acceptor_.get_executor(), accept(), asio::use_future);
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;

    ~Listener() {
        asio::post(acceptor_.get_executor(), [this] { acceptor_.close(); });
        accepting_.wait();
        std::vector<std::future<void>> drained;
        drained.reserve(shards_.size());
        for (Shard& shard : shards_) {
            drained.push_back(shard.drain());
        }
        std::ranges::for_each(drained, &std::future<void>::wait);
    }

    [[nodiscard]] const tcp::endpoint& endpoint() const { return endpoint_; }

private:
    asio::awaitable<void> accept() {
        asio::steady_timer pause{acceptor_.get_executor()};
        for (std::size_t turn = 0; acceptor_.is_open(); ++turn) {
            Shard& shard = shards_[turn % shards_.size()];
            tcp::socket socket{shard.executor()};
            const auto [failure] =
                co_await acceptor_.async_accept(socket, asio::as_tuple(asio::deferred));
            if (!failure) {
                shard.adopt(std::move(socket));
            } else if (acceptor_.is_open()) { // Out of descriptors, most likely.
                log_problem("cannot accept a connection: " + failure.message());
                pause.expires_after(50ms);
                co_await pause.async_wait(asio::deferred);
            }
        }
    }

    Site site_;
    tcp::acceptor acceptor_;
    tcp::endpoint endpoint_;
    std::deque<Shard> shards_;
    std::future<void> accepting_;
};

Server::Server(std::span<EventLoop> loops, const Options& options, Metrics& metrics,
               Handler handler)
    : listener_{std::make_unique<Listener>(loops, Site{options, metrics, std::move(handler)})},
      url_{(std::ostringstream{} << "http://" << listener_->endpoint()).str()} {}

Server::~Server() = default;

void Server::drain() {
    listener_.reset();
}

} // namespace shop::http
