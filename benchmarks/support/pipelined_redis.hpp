#pragma once

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/redis/connection.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// The baseline's Redis client: one command per request on Boost.Redis, which pipelines them.
/// Requests and responses are reused, and nothing on the path is type-erased.
class PipelinedRedis {
public:
    PipelinedRedis(boost::asio::io_context& io, std::uint16_t port, std::size_t connections) {
        boost::redis::config config;
        config.addr = {"127.0.0.1", std::to_string(port)};
        config.health_check_interval = {};
        for (std::size_t i = 0; i < connections; ++i) {
            connections_.emplace_back(io.get_executor(), boost::redis::logger::level::disabled)
                .async_run(config, boost::asio::detached);
        }
    }

    /// Sends `command arguments...`, then calls `done(std::optional<std::string>&)`.
    template <class Done, class... Argument>
    void send(Done done, std::string_view command, const Argument&... arguments) {
        if (spare_.empty()) {
            spare_.push_back(&exchanges_.emplace_back());
        }
        Exchange* exchange = spare_.back();
        spare_.pop_back();
        exchange->request.clear();
        exchange->request.push(command, arguments...);
        std::get<0>(exchange->response) = std::nullopt;
        connections_[++sent_ % connections_.size()].async_exec(
            exchange->request, exchange->response,
            [this, exchange, done = std::move(done)](boost::system::error_code error,
                                                     std::size_t) mutable {
                if (error) {
                    throw boost::system::system_error(error);
                }
                done(std::get<0>(exchange->response).value());
                spare_.push_back(exchange);
            });
    }

    /// Sends one `MGET`, then calls `done(std::vector<std::optional<std::string>>&)`.
    template <class Done, class Keys>
    void get_many(Done done, const Keys& keys) {
        struct Many {
            boost::redis::request request;
            boost::redis::response<std::vector<std::optional<std::string>>> response;
        };
        auto owner = std::make_unique<Many>();
        Many& many = *owner;
        many.request.push_range("MGET", keys);
        connections_[++sent_ % connections_.size()].async_exec(
            many.request, many.response,
            [owner = std::move(owner), done = std::move(done)](boost::system::error_code error,
                                                               std::size_t) mutable {
                if (error) {
                    throw boost::system::system_error(error);
                }
                done(std::get<0>(owner->response).value());
            });
    }

private:
    struct Exchange {
        boost::redis::request request;
        boost::redis::response<std::optional<std::string>> response;
    };

    std::deque<Exchange> exchanges_;
    std::vector<Exchange*> spare_;
    std::deque<boost::redis::basic_connection<boost::asio::io_context::executor_type>> connections_;
    std::size_t sent_ = 0;
};

} // namespace bench
