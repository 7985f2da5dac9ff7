#pragma once

#include <boost/url/grammar/ci_string.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include <charconv>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace serial_router::detail::redis {

struct Endpoint {
    bool tls = false;
    std::string host;
    std::string port = "6379";
    std::string user; ///< Empty if the URL has no credentials.
    std::string password;
    int database = 0;
    std::string label; ///< Host and port, for messages.
};

/// Quotes no part of the URL: in a malformed one, any part may be the password.
[[noreturn]] inline void refuse_url(const std::string& fault) {
    throw std::invalid_argument("serial_router: bad Redis URL: " + fault +
                                "; expected redis[s]://[[user]:password@]host[:port][/database]");
}

[[nodiscard]] inline int parse_database(std::string_view path) {
    int database = 0;
    if (path.size() > 1) {
        path.remove_prefix(1);
        const char* end = std::to_address(path.end());
        const auto parsed = std::from_chars(std::to_address(path.begin()), end, database);
        if (parsed.ec != std::errc{} || parsed.ptr != end || database < 0) {
            refuse_url("the path is not a database number");
        }
    }
    return database;
}

[[nodiscard]] inline Endpoint parse_endpoint(std::string_view text) {
    const auto url = boost::urls::parse_uri(text);
    if (!url) {
        refuse_url("it is malformed (a password's special characters must be percent-encoded)");
    }
    Endpoint endpoint;
    endpoint.tls = boost::urls::grammar::ci_is_equal(url->scheme(), "rediss");
    if (!endpoint.tls && !boost::urls::grammar::ci_is_equal(url->scheme(), "redis")) {
        refuse_url("the scheme is neither redis nor rediss");
    }
    endpoint.host = url->host_address();
    if (endpoint.host.empty() || endpoint.host.find('\0') != std::string::npos) {
        refuse_url("it names no host");
    }
    if (url->has_port()) {
        if (url->port_number() == 0) {
            refuse_url("the port is not between 1 and 65535");
        }
        endpoint.port = std::to_string(url->port_number());
    }
    if (url->has_query() || url->has_fragment()) {
        refuse_url("it has a query or a fragment (options go in RedisOptions)");
    }
    endpoint.database = parse_database(url->path());
    endpoint.user = url->user();
    endpoint.password = url->password();
    if (endpoint.user.empty() && !endpoint.password.empty()) {
        endpoint.user = "default";
    }
    endpoint.label = std::string(url->encoded_host()) + ':' + endpoint.port;
    return endpoint;
}

} // namespace serial_router::detail::redis
