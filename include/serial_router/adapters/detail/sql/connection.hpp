#pragma once

#include <serial_router/adapters/sql_value.hpp>

#include <any>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace serial_router::detail {

using SqlCells = std::vector<SqlValue>;

/// One statement, with a `?` for each parameter.
struct SqlStatement {
    std::string_view sql;
    SqlCells parameters = {};
};

struct SqlResult {
    std::size_t width = 0;
    SqlCells cells;             ///< Row after row.
    std::uint64_t affected = 0; ///< Rows inserted, deleted, or matched by an update.

    [[nodiscard]] std::size_t size() const { return width == 0 ? 0 : cells.size() / width; }
    [[nodiscard]] std::span<const SqlValue> row(std::size_t index) const {
        return std::span{cells}.subspan(index * width, width);
    }
    [[nodiscard]] std::span<SqlValue> row(std::size_t index) {
        return std::span{cells}.subspan(index * width, width);
    }
};

/// What each database implements. Used by one thread at a time; fails with `SqlError`.
class SqlConnection {
public:
    SqlConnection() = default;
    SqlConnection(const SqlConnection&) = delete;
    SqlConnection& operator=(const SqlConnection&) = delete;
    virtual ~SqlConnection() = default;

    /// Runs prepared statements in order, in as few round trips as it can, and appends a result for
    /// each. Nothing is written after the first that fails.
    virtual void run(std::span<const SqlStatement> statements, std::vector<SqlResult>& results) = 0;

    /// Runs any number of statements that have no parameters.
    virtual void run_script(const std::string& sql) = 0;

    /// Bounds each later statement, on the server where it can.
    virtual void set_timeout(std::chrono::milliseconds timeout) = 0;

    [[nodiscard]] virtual bool in_transaction() const = 0;

    /// False if the connection has failed, or the server has hung up. Must not wait.
    [[nodiscard]] virtual bool is_open() const = 0;

    [[nodiscard]] virtual std::size_t prepared_count() const = 0;

    /// A pointer to the client library's connection.
    [[nodiscard]] virtual std::any native_handle() = 0;

    /// Returns once a channel that this connection listens on has been notified since the last
    /// call, or after `patience`. Only PostgreSQL has channels.
    virtual void await_notification(std::chrono::milliseconds patience) {
        std::this_thread::sleep_for(patience);
    }

    SqlResult run_one(const SqlStatement& statement) {
        std::vector<SqlResult> results;
        run({&statement, 1}, results);
        return std::move(results.front());
    }
};

/// A connection's prepared statements, by their text.
template <class Prepared>
class PreparedStatements {
public:
    /// The reference stays valid as long as this object.
    template <class Prepare>
    Prepared& find_or_add(std::string_view sql, const Prepare& prepare) {
        auto found = by_sql_.find(sql);
        if (found == by_sql_.end()) {
            found = by_sql_.emplace(sql, prepare()).first;
        }
        return found->second;
    }

    [[nodiscard]] std::size_t size() const { return by_sql_.size(); }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::unordered_map<std::string, Prepared, Hash, std::equal_to<>> by_sql_;
};

inline bool is_connection_fault(const SqlError& error) {
    return error.kind() == SqlErrorKind::connection_lost ||
           error.kind() == SqlErrorKind::unreachable;
}

/// For a failure before a statement was sent, which leaves nothing in doubt.
[[noreturn]] inline void throw_as_never_ran(const SqlError& error) {
    throw SqlError(is_connection_fault(error) ? SqlErrorKind::unreachable : error.kind(), error);
}

inline void check_parameter_count(const SqlStatement& statement, std::size_t wanted) {
    if (statement.parameters.size() != wanted) {
        throw SqlError(SqlErrorKind::mismatch, "the statement takes " + std::to_string(wanted) +
                                                   " parameters, but got " +
                                                   std::to_string(statement.parameters.size()));
    }
}

} // namespace serial_router::detail
