#include "inventory_service/failures.hpp"

#include "inventory_service/json.hpp"
#include "inventory_service/log.hpp"

#include <serial_router/adapters/sql_error.hpp>
#include <serial_router/error.hpp>

namespace shop {
namespace {

namespace sr = serial_router;

// The library's own messages can name hosts and tables, so they go only to the log.

http::Response internal_error() {
    log_problem("a request failed", std::current_exception());
    return http::error(500, "internal", "the service's log has the cause");
}

http::Response cache_unavailable() {
    return http::unavailable("cache_unavailable", "writes are refused while the cache is down");
}

http::Response explain(const sr::Error& error) {
    if (error.code() == sr::errc::outcome_unknown) {
        return http::error(504, "outcome_unknown",
                           "the write reached the database, and may or may not take effect");
    }
    if (error.code() == sr::errc::overloaded) {
        return http::unavailable("overloaded", "too many requests are waiting");
    }
    if (error.code() == sr::errc::timed_out) {
        return http::unavailable("timed_out", "the request waited too long");
    }
    if (error.code() == sr::errc::cache_unavailable) {
        return cache_unavailable();
    }
    return internal_error();
}

http::Response explain(const sr::SqlError& error) {
    using enum sr::SqlErrorKind;
    switch (error.kind()) {
    case unreachable:
    case connection_lost:
    case timed_out:
    case conflict:
        log_problem(error.what());
        return http::unavailable("store_unavailable", "the database is down or busy");
    default: return internal_error();
    }
}

} // namespace

http::Response not_found(const NoSuchProduct& error) {
    return http::error(404, "no_such_product", error.what());
}

http::Response explain_failure(const std::exception_ptr& failure) {
    try {
        std::rethrow_exception(failure);
    } catch (const BadInput& error) {
        return http::error(400, "bad_input", error.what());
    } catch (const NoSuchProduct& error) {
        return not_found(error);
    } catch (const TooFewLeft& error) {
        return http::error(409, "too_few_left", error.what());
    } catch (const sr::Error& error) {
        return explain(error);
    } catch (const sr::SqlError& error) {
        return explain(error);
    } catch (const sr::Rejected&) { // Rolled back, because its mark could not be renewed.
        return cache_unavailable();
    } catch (...) {
        return internal_error();
    }
}

} // namespace shop
