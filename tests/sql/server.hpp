#pragma once

#include "sql/database.hpp"
#include "support/proxy.hpp"
#include "support/server.hpp"

#include <string>

namespace sql_test {

/// Defined for the databases that have a server.
support::SqlServer& server();
Stock open_url(const std::string& url, const sr::SqlOptions& options = patient);

/// Adds a store that reaches the server through a proxy, and has prepared its statements.
struct ProxiedFixture : Fixture {
    explicit ProxiedFixture(const sr::SqlOptions& options = patient)
        : proxied(open_url(server().url(proxy.port()), options)) {
        proxied.save(1, 0);
        proxied.erase(1);
        Group group{{add(5), add(5)}};
        proxied.commit_group(1, group);
    }

    support::Proxy proxy{server().port()};
    Stock proxied;
};

/// The message of the `std::invalid_argument` that a bad URL must give.
inline std::string refusal_of(const std::string& url) {
    try {
        open_url(url);
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    FAIL("accepted " << url);
    return {};
}

} // namespace sql_test
