#include "inventory_service/http/connection.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

namespace shop::http {
namespace {

namespace beast = boost::beast;
using boost::system::error_code;
using namespace std::chrono_literals;

/// While draining, an idle client may have a request on its way.
constexpr auto last_request_grace = 250ms;
constexpr auto hang_up_time = 1s;
constexpr std::size_t read_size = 4096;

Response explain(error_code fault) {
    if (fault == asio::error::operation_aborted) {
        return error(408, "request_timeout", "the request did not arrive in time");
    }
    if (fault == beast::http::error::body_limit) {
        return error(413, "body_too_large",
                     "the body is over " + std::to_string(max_body_bytes) + " bytes");
    }
    if (fault == beast::http::error::header_limit) {
        return error(431, "header_too_large",
                     "the header is over " + std::to_string(max_header_bytes) + " bytes");
    }
    return error(400, "bad_http", "the request is malformed HTTP: " + fault.message());
}

} // namespace

Connection::Connection(asio::ip::tcp::socket socket, const Site& site)
    : socket_{std::move(socket)}, site_{site} {}

asio::awaitable<void> Connection::serve() {
    socket_.set_option(asio::ip::tcp::no_delay{true});
    for (bool keep_alive = true; keep_alive;) {
        Parser parser;
        if (const error_code fault = co_await read_request(parser)) {
            if (!idle_) {
                co_await refuse(explain(fault));
            }
            co_return;
        }
        deadline_ = Clock::time_point::max();
        const auto& message = parser.get();
        const bool is_head = message.method() == beast::http::verb::head;
        const Request request{is_head ? "GET" : message.method_string(), message.target(),
                              message.body()};
        const Response response = co_await site_.handler(request);

        keep_alive = parser.keep_alive() && message.version() >= 11 && !draining_;
        format(response, keep_alive, !is_head);
        allow(site_.options.client_timeout);
        co_await asio::async_write(socket_, asio::buffer(output_), asio::deferred);
    }
    co_await hang_up();
}

asio::awaitable<void> Connection::refuse(Response response) {
    format(response, false, true);
    allow(hang_up_time);
    co_await asio::async_write(socket_, asio::buffer(output_), asio::deferred);
    co_await hang_up();
}

void Connection::drain() {
    draining_ = true;
    if (idle_) {
        deadline_ = std::min(deadline_, Clock::now() + last_request_grace);
    }
}

void Connection::enforce_deadline(Clock::time_point now) {
    if (now >= deadline_) {
        error_code ignored;
        std::ignore = socket_.cancel(ignored);
    }
}

asio::awaitable<error_code> Connection::read_request(Parser& parser) {
    parser.header_limit(max_header_bytes);
    parser.body_limit(max_body_bytes);
    idle_ = true;
    allow(draining_ ? last_request_grace : site_.options.idle_timeout);
    for (bool invited = false;;) {
        if (input_.size() > 0 && std::exchange(idle_, false)) {
            allow(site_.options.client_timeout);
        }
        error_code fault;
        while (input_.size() > 0 && !fault && !parser.is_done()) {
            input_.consume(parser.put(input_.data(), fault));
        }
        if (parser.is_done() && !parser.chunked() &&
            parser.get().contains(beast::http::field::transfer_encoding)) {
            // Its end is unknown, so its body could pass for the next request.
            co_return beast::http::error::bad_transfer_encoding;
        }
        if (parser.is_done() || (fault && fault != beast::http::error::need_more)) {
            co_return fault;
        }
        if (parser.is_header_done() && !std::exchange(invited, true) &&
            beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
            constexpr std::string_view invitation = "HTTP/1.1 100 Continue\r\n\r\n";
            co_await asio::async_write(socket_, asio::buffer(invitation), asio::deferred);
        }
        const auto [failure, size] = co_await socket_.async_read_some(
            input_.prepare(read_size), asio::as_tuple(asio::deferred));
        if (failure) {
            co_return failure;
        }
        input_.commit(size);
    }
}

void Connection::format(const Response& response, bool keep_alive, bool with_body) {
    site_.metrics.responses_by_status.at(response.status).fetch_add(1, std::memory_order_relaxed);
    const auto status = beast::http::int_to_status(response.status);
    output_.assign("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
    output_.append(beast::http::obsolete_reason(status));
    if (status != beast::http::status::no_content) {
        output_.append("\r\nContent-Type: ").append(response.content_type);
        output_.append("\r\nContent-Length: ").append(std::to_string(response.body.size()));
    }
    if (!response.header.empty()) {
        output_.append("\r\n").append(response.header);
    }
    output_.append(keep_alive ? "\r\n\r\n" : "\r\nConnection: close\r\n\r\n");
    if (with_body) {
        output_.append(response.body);
    }
}

/// Closing with bytes unread would reset the connection, and could destroy the last response.
asio::awaitable<void> Connection::hang_up() {
    socket_.shutdown(asio::socket_base::shutdown_send);
    allow(hang_up_time);
    input_.clear();
    for (error_code end; !end && Clock::now() < deadline_;) {
        std::tie(end, std::ignore) = co_await socket_.async_read_some(
            input_.prepare(read_size), asio::as_tuple(asio::deferred));
    }
}

} // namespace shop::http
