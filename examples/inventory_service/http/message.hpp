#pragma once

#include <boost/asio/awaitable.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace shop::http {

/// Valid until its response is ready. A HEAD arrives as a GET.
struct Request {
    std::string_view method;
    std::string_view target;
    std::string_view body;
};

struct Response {
    unsigned status = 200;
    std::string body = {};
    std::string_view content_type = "application/json";
    /// One more header, as `Name: value`. It is sent as it is, so it must hold no client's text.
    std::string header = {};
};

/// Called on every event loop at once.
using Handler = std::function<boost::asio::awaitable<Response>(Request)>;

/// `code` is for programs, and `message` for people.
Response error(unsigned status, std::string_view code, std::string_view message);

/// A refusal that changed nothing, and is worth sending again.
inline Response unavailable(std::string_view code, std::string_view message) {
    Response response = error(503, code, message);
    response.header = "Retry-After: 1";
    return response;
}

} // namespace shop::http
