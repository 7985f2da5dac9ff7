#pragma once

#include <serial_router/error.hpp>

#include <stdexcept>
#include <string>
#include <utility>

namespace serial_router {

enum class SqlErrorKind {
    other,           ///< Any other refusal by the database, such as a missing table or column.
    unreachable,     ///< No connection could be had, so the statement never ran.
    connection_lost, ///< The connection failed, or the server stopped answering.
    timed_out,       ///< The statement, or its wait for a lock, ran out of time.
    conflict,        ///< A deadlock or a serialization failure. Trying again may succeed.
    duplicate,       ///< A unique constraint was violated.
    constraint,      ///< Another constraint was violated.
    mismatch,        ///< A value, a column or the table does not fit the C++ types.
    inexact_key,     ///< The database spells the key differently.
};

/// A failed read, or a write that did not commit and never will. The message holds no password.
class SqlError : public Rejected {
public:
    SqlError(SqlErrorKind kind, const std::string& cause, std::string code = {})
        : Rejected("serial_router: " + cause), kind_(kind), code_(std::move(code)) {}

    /// The same failure as another kind.
    SqlError(SqlErrorKind kind, const SqlError& error)
        : Rejected(error), kind_(kind), code_(error.code_) {}

    [[nodiscard]] SqlErrorKind kind() const noexcept { return kind_; }

    /// PostgreSQL's SQLSTATE, MySQL's error number or SQLite's extended result code. Empty if the
    /// error did not come from the database.
    [[nodiscard]] const std::string& code() const noexcept { return code_; }

private:
    SqlErrorKind kind_;
    std::string code_;
};

/// The one failure of a SQL store that is not a rejection: the write may or may not have committed.
class SqlCommitInDoubt : public Error {
public:
    explicit SqlCommitInDoubt(const std::string& cause) : Error(errc::outcome_unknown, cause) {}
};

} // namespace serial_router
