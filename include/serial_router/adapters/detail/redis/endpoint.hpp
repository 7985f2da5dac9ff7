#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>

#include <boost/url/grammar/ci_string.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

enum class Topology : std::uint8_t { single, sentinel, cluster };

struct Login {
    Login() = default;
    Login(std::string name, std::string secret)
        : user(name.empty() && !secret.empty() ? "default" : std::move(name)),
          password(std::move(secret)) {}

    std::string user; ///< Empty if there are no credentials.
    std::string password;
};

/// What a URL says.
struct Endpoint {
    Topology topology = Topology::single;
    bool tls = false;
    std::vector<Address> addresses; ///< The server, the sentinels or some nodes of the cluster.
    Login login;
    std::string primary_name; ///< As the sentinels know it.
    std::uint32_t database = 0;
};

/// Quotes no part of the URL: in a malformed one, any part may be the password.
[[noreturn]] inline void refuse_url(const std::string& fault) {
    throw std::invalid_argument(
        "serial_router: bad Redis URL: " + fault +
        "; expected redis[s]://[[user]:password@]host[:port][/database], "
        "redis[s]+sentinel://[[user]:password@]host[:port],.../name[/database] or "
        "redis[s]+cluster://[[user]:password@]host[:port],...");
}

/// A URL can have only one host, so one with a list of them is read as a URL for each.
[[nodiscard]] inline std::vector<std::string> url_for_each_host(std::string_view text) {
    const std::size_t slashes = text.find("://");
    if (slashes == std::string_view::npos) {
        return {std::string(text)};
    }
    const std::size_t end = std::min(text.find_first_of("/?#", slashes + 3), text.size());
    const std::size_t at_sign = text.substr(0, end).rfind('@');
    const std::size_t start =
        at_sign != std::string_view::npos && at_sign > slashes ? at_sign + 1 : slashes + 3;
    std::vector<std::string> urls;
    for (std::size_t first = start; first <= end;) {
        const std::size_t last = std::min(text.find(',', first), end);
        urls.emplace_back(text.substr(0, start))
            .append(text.substr(first, last - first))
            .append(text.substr(end));
        first = last + 1;
    }
    return urls;
}

inline void read_scheme(std::string_view scheme, Endpoint& endpoint) {
    const auto is = [](std::string_view text, std::string_view word) {
        return boost::urls::grammar::ci_is_equal(text, word);
    };
    const std::string_view protocol = scheme.substr(0, scheme.find('+'));
    const std::string_view suffix = scheme.substr(protocol.size());
    endpoint.tls = is(protocol, "rediss");
    endpoint.topology = is(suffix, "+sentinel")  ? Topology::sentinel
                        : is(suffix, "+cluster") ? Topology::cluster
                                                 : Topology::single;
    if ((!endpoint.tls && !is(protocol, "redis")) ||
        (endpoint.topology == Topology::single && !suffix.empty())) {
        refuse_url("the scheme is unknown");
    }
}

[[nodiscard]] inline Address read_address(const boost::urls::url_view& url, Topology topology) {
    constexpr std::uint16_t server_port = 6379;
    constexpr std::uint16_t sentinel_port = 26379;
    Address address{url.host_address(),
                    topology == Topology::sentinel ? sentinel_port : server_port};
    if (address.host.empty() || address.host.find('\0') != std::string::npos) {
        refuse_url("it names no host");
    }
    if (url.has_port()) {
        address.port = url.port_number();
    }
    if (address.port == 0) {
        refuse_url("the port is not between 1 and 65535");
    }
    return address;
}

inline void read_path(const boost::urls::url_view& url, Endpoint& endpoint) {
    const auto segments = url.segments();
    auto segment = segments.begin();
    if (endpoint.topology == Topology::sentinel) {
        endpoint.primary_name = segment == segments.end() ? "" : *segment++;
        if (endpoint.primary_name.empty()) {
            refuse_url("the path lacks the name by which the sentinels know the primary");
        }
    }
    if (segment == segments.end()) {
        return;
    }
    const auto database = whole_number<std::uint32_t>(*segment++);
    if (!database || segment != segments.end()) {
        refuse_url("the path is not a database number");
    }
    if (endpoint.topology == Topology::cluster && *database != 0) {
        refuse_url("a cluster has only database 0");
    }
    endpoint.database = *database;
}

[[nodiscard]] inline Endpoint parse_endpoint(std::string_view text) {
    Endpoint endpoint;
    for (const std::string& one : url_for_each_host(text)) {
        const auto url = boost::urls::parse_uri(one);
        if (!url) {
            refuse_url("it is malformed (a password's special characters must be percent-encoded)");
        }
        read_scheme(url->scheme(), endpoint);
        endpoint.addresses.push_back(read_address(*url, endpoint.topology));
        if (url->has_query() || url->has_fragment()) {
            refuse_url("it has a query or a fragment (options go in RedisOptions)");
        }
        read_path(*url, endpoint);
        endpoint.login = {url->user(), url->password()};
    }
    if (endpoint.topology == Topology::single && endpoint.addresses.size() > 1) {
        refuse_url("several hosts need +sentinel or +cluster");
    }
    return endpoint;
}

} // namespace serial_router::detail::redis
