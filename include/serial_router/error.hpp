#pragma once

#include <boost/system/error_code.hpp>

#include <stdexcept>
#include <string>
#include <type_traits>

namespace serial_router {

/// Why the router failed a call. On a write, every code but `outcome_unknown` means that the
/// write never ran and never will. A cancelled call carries `asio::error::operation_aborted`.
enum class errc {
    overloaded = 1,    ///< `max_pending` or `max_pending_per_key` was reached.
    timed_out,         ///< The call's deadline passed.
    closed,            ///< The router is closed or closing.
    cache_unavailable, ///< The write could not be marked in the cache.
    outcome_unknown,   ///< The write reached the store, and may or may not commit.
    would_deadlock,    ///< A blocking call was made on a thread that the router needs.
};

namespace detail {

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): a category is never deleted.
class ErrorCategory final : public boost::system::error_category {
public:
    // The fixed id makes codes compare equal across shared libraries.
    constexpr ErrorCategory() noexcept : error_category(0x7c1e'5a93'd04b'62f7) {}

    [[nodiscard]] const char* name() const noexcept override { return "serial_router"; }

    using error_category::message;
    [[nodiscard]] std::string message(int code) const override {
        switch (static_cast<errc>(code)) {
        case errc::overloaded: return "overloaded";
        case errc::timed_out: return "timed out";
        case errc::closed: return "closed";
        case errc::cache_unavailable: return "cache unavailable";
        case errc::outcome_unknown: return "outcome unknown";
        case errc::would_deadlock: return "would deadlock";
        }
        return "unknown error";
    }
};

} // namespace detail

[[nodiscard]] inline boost::system::error_code make_error_code(errc code) noexcept {
    static constexpr detail::ErrorCategory category;
    return {static_cast<int>(code), category};
}

} // namespace serial_router

template <>
struct boost::system::is_error_code_enum<serial_router::errc> : std::true_type {};

namespace serial_router {

/// The router's own failure. A store's exception reaches the caller as it is.
class Error : public std::runtime_error {
public:
    Error(boost::system::error_code code, const std::string& cause)
        : std::runtime_error("serial_router: " + code.message() + ": " + cause), code_(code) {}

    [[nodiscard]] boost::system::error_code code() const noexcept { return code_; }

private:
    boost::system::error_code code_;
};

/// Thrown by a Store to say that a write did not commit and never will. Any other exception from
/// a write leaves it in doubt, unless the Store's `is_rejection` says otherwise.
class Rejected : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace serial_router
