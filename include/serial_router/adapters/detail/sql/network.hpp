#pragma once

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace serial_router::detail {

/// How long a client waits in silence, given the server's own timeout. The server's should fire
/// first, because only its answer tells that a statement rolled back.
constexpr std::chrono::milliseconds client_patience(std::chrono::milliseconds timeout) {
    return (2 * timeout) + std::chrono::seconds{2};
}

inline constexpr std::chrono::milliseconds endless_patience = std::chrono::milliseconds::max();

/// False if the socket had none of `events`, nor an error, in time.
inline bool wait_for_socket(int socket, short events, std::chrono::milliseconds patience) {
    using std::chrono::milliseconds;
    const auto start = std::chrono::steady_clock::now();
    for (milliseconds left = patience;;) {
        pollfd watched{socket, events, 0};
        const int ready =
            ::poll(&watched, 1, patience == endless_patience ? -1 : static_cast<int>(left.count()));
        if (ready >= 0 || errno != EINTR) {
            return ready != 0;
        }
        const auto waited = std::chrono::steady_clock::now() - start;
        left = std::max(patience - duration_cast<milliseconds>(waited), milliseconds::zero());
    }
}

/// A server that was asked nothing speaks only to say goodbye.
inline bool is_quiet(int socket) {
    return !wait_for_socket(socket, POLLIN, std::chrono::milliseconds::zero());
}

[[noreturn]] inline void throw_bad_url(std::string_view database, std::string_view cause) {
    throw std::invalid_argument(
        std::string{"serial_router: bad "}.append(database).append(" URL: ").append(cause));
}

/// An unescaped `@` or `/` would turn a piece of the password into a host or database name, which
/// error messages quote.
inline void check_password_is_escaped(std::string_view database, std::string_view url) {
    const std::string_view rest = url.substr(url.find("://") + 3);
    const std::size_t last_at = rest.rfind('@');
    if (last_at != std::string_view::npos && rest.find_first_of("@/?") != last_at) {
        throw_bad_url(database, "write @ as %40, and / and ? in a password as %2F and %3F");
    }
}

} // namespace serial_router::detail
