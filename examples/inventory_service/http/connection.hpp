#pragma once

#include "inventory_service/http/message.hpp"
#include "inventory_service/http/metrics.hpp"
#include "inventory_service/http/options.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <chrono>
#include <string>

namespace shop::http {

namespace asio = boost::asio;

/// What the connections of a server share.
struct Site {
    Options options;
    Metrics& metrics;
    Handler handler;
};

/// One client. Every member is for the thread of its socket's event loop.
///
/// It has no timer: setting one for each read and write is costly, so it only notes its deadline,
/// and its owner calls `enforce_deadline` now and then.
class Connection {
public:
    using Clock = std::chrono::steady_clock;

    Connection(asio::ip::tcp::socket socket, const Site& site);

    /// Answers requests until the connection ends. A request that has been read in full is carried
    /// out whatever becomes of its client.
    asio::awaitable<void> serve();

    /// Sends `response` without reading a request, and ends the connection.
    asio::awaitable<void> refuse(Response response);

    /// Makes the next response the last.
    void drain();

    void enforce_deadline(Clock::time_point now);

private:
    using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

    asio::awaitable<boost::system::error_code> read_request(Parser& parser);
    void format(const Response& response, bool keep_alive, bool with_body);
    asio::awaitable<void> hang_up();
    void allow(std::chrono::milliseconds time) { deadline_ = Clock::now() + time; }

    asio::ip::tcp::socket socket_;
    const Site& site_;
    boost::beast::flat_buffer input_{std::size_t{2} * max_header_bytes};
    std::string output_;
    Clock::time_point deadline_ = Clock::time_point::max();
    bool idle_ = false;
    bool draining_ = false;
};

} // namespace shop::http
