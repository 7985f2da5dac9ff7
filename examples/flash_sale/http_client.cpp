#include "flash_sale/http_client.hpp"

#include "support/port.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/json/parse.hpp>

#include <array>
#include <cerrno>
#include <stdexcept>

#include <sys/socket.h>

namespace shop {

std::int64_t Reply::number(std::string_view field) const {
    return boost::json::parse(body).at(field).as_int64();
}

std::string Reply::text(std::string_view field) const {
    return boost::json::parse(body).at(field).as_string().c_str();
}

bool HttpClient::connect() {
    if (!socket_) {
        input_.clear();
        socket_ = support::connect_to(port_);
        if (const timeval patience{.tv_sec = 60, .tv_usec = 0}; socket_) {
            ::setsockopt(socket_->get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        }
    }
    return socket_.has_value();
}

Reply HttpClient::request(std::string_view method, std::string_view target, std::string_view body) {
    send(method, target, body);
    return receive(method != "HEAD");
}

void HttpClient::send(std::string_view method, std::string_view target, std::string_view body) {
    std::string bytes{method};
    bytes.append(" ").append(target).append(" HTTP/1.1\r\nHost: localhost\r\nContent-Length: ");
    send_bytes(bytes.append(std::to_string(body.size())).append("\r\n\r\n").append(body));
}

void HttpClient::send_bytes(std::string_view bytes) {
    for (bool open = connect(); open && !bytes.empty();) {
        const ssize_t sent = ::send(socket_->get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        open = sent > 0;
        bytes.remove_prefix(open ? static_cast<std::size_t>(sent) : 0);
    }
}

Reply HttpClient::receive(bool has_body) {
    namespace http = boost::beast::http;
    http::response_parser<http::string_body> parser;
    parser.skip(!has_body);
    while (!parser.is_done()) {
        boost::system::error_code fault = http::error::need_more;
        if (!input_.empty()) {
            input_.erase(0, parser.put(boost::asio::buffer(input_), fault));
        }
        if (fault && fault != http::error::need_more) {
            throw std::runtime_error{"the reply is not HTTP: " + fault.message()};
        }
        if (fault && !read_more()) {
            socket_.reset();
            return {};
        }
    }
    if (!parser.keep_alive()) {
        socket_.reset();
    }
    Reply reply{.status = parser.get().result_int(), .body = std::move(parser.get().body())};
    for (const auto& field : parser.get()) {
        reply.headers.emplace(field.name_string(), field.value());
    }
    return reply;
}

bool HttpClient::read_more() {
    if (!socket_) {
        return false;
    }
    std::array<char, 4096> bytes{};
    const ssize_t size = ::recv(socket_->get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && errno == EAGAIN) {
        throw std::runtime_error{"the server was silent for a minute"};
    }
    if (size < 0) {
        return errno == EINTR;
    }
    input_.append(bytes.data(), static_cast<std::size_t>(size));
    return size > 0;
}

} // namespace shop
