#pragma once

#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/endpoint.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/redis/adapter/any_adapter.hpp>
#include <boost/redis/config.hpp>
#include <boost/redis/connection.hpp>
#include <boost/redis/logger.hpp>
#include <boost/system/error_code.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace serial_router::detail::redis {

/// One TCP connection, from dialling to its loss. A new one for each attempt leaves Boost.Redis
/// no request to carry over or send again. It is used on one strand, and once it is closed it
/// calls nobody back.
class Session : public std::enable_shared_from_this<Session> {
public:
    Session(const boost::asio::any_io_executor& strand, const Settings& settings)
        : connection_(strand, settings.tls_context(),
                      boost::redis::logger(boost::redis::logger::level::disabled)) {}

    /// Connects. Calls `on_lost(error_code)` when that fails or the connection ends.
    template <class OnLost>
    void open(const Endpoint& endpoint, OnLost on_lost) {
        // Boost.Redis zeroes this much before each read, so more would slow a lone call.
        constexpr std::size_t read_size = std::size_t{8} << 10U;
        boost::redis::config config;
        config.use_ssl = endpoint.tls;
        config.addr = {.host = endpoint.host, .port = endpoint.port};
        config.read_buffer_append_size = read_size;
        // The link greets, watches and reconnects by itself.
        config.use_setup = true;
        config.setup.clear();
        config.health_check_interval = {};
        config.reconnect_wait_interval = {};
        connection_.async_run(config, [self = shared_from_this(), on_lost = std::move(on_lost)](
                                          boost::system::error_code error) {
            if (!self->closed_) {
                on_lost(error);
            }
        });
    }

    /// Calls `on_reply(call)` once every reply is in. If the connection is lost first, only
    /// `on_lost` is called, since only that knows why.
    template <class OnReply>
    void send(const CallPtr& call, OnReply on_reply) {
        using Adapter = boost::redis::any_adapter;
        Adapter::impl_t receive = [target = call.get()](Adapter::parse_event event,
                                                        const boost::redis::resp3::node_view& node,
                                                        boost::system::error_code& /*refusal*/) {
            if (event == Adapter::parse_event::node) {
                target->receive(node);
            }
        };
        connection_.async_exec(call->request, Adapter(Adapter::impl_t(std::move(receive))),
                               [self = shared_from_this(), call, on_reply = std::move(on_reply)](
                                   boost::system::error_code error, std::size_t /*size*/) {
                                   if (!error && !self->closed_) {
                                       on_reply(call);
                                   }
                               });
    }

    /// Without this, a call waits in the kernel until the one before it is answered.
    void disable_nagle() { disable_nagle(connection_); }

    void close() {
        closed_ = true;
        connection_.cancel();
    }

private:
    // Boost.Redis offers the socket only through a deprecated member.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    template <class Connection>
    static void disable_nagle(Connection& connection) {
        if constexpr (requires { connection.next_layer(); }) {
            boost::system::error_code ignored;
            // NOLINTNEXTLINE(bugprone-unused-return-value): it only costs speed.
            connection.next_layer().next_layer().set_option(boost::asio::ip::tcp::no_delay(true),
                                                            ignored);
        }
    }
#pragma GCC diagnostic pop

    boost::redis::connection connection_;
    bool closed_ = false;
};

/// The commands that open a session.
inline void push_greeting(const Endpoint& endpoint, boost::redis::request& request) {
    constexpr const char* client_name = "serial_router";
    if (endpoint.user.empty()) {
        request.hello_setname(client_name);
    } else {
        request.hello_setname(endpoint.user, endpoint.password, client_name);
    }
    if (endpoint.database != 0) {
        request.push("SELECT", endpoint.database);
    }
}

/// Puts the server's answer to a greeting into words that cannot hold the password.
[[nodiscard]] inline std::string explain_refusal(const Endpoint& endpoint,
                                                 const std::string& error) {
    if (error.starts_with("WRONGPASS")) {
        return "authentication failed: wrong password, or an unknown or disabled user (WRONGPASS)";
    }
    if (error.starts_with("NOAUTH")) {
        return "authentication failed: the server needs a password, and the URL has none (NOAUTH)";
    }
    if (!endpoint.password.empty() && error.find(endpoint.password) != std::string::npos) {
        return "the server refused the connection, in words that repeat the password";
    }
    return error;
}

} // namespace serial_router::detail::redis
