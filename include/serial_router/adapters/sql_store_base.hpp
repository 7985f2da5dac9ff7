#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/adapters/detail/sql/database.hpp>
#include <serial_router/adapters/sql_queries.hpp>
#include <serial_router/adapters/sql_transaction.hpp>
#include <serial_router/commit_deadline.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {

/// The members of a SQL store that concern the database and not one table. A statement run here
/// commits by itself. A router knows nothing of it, so `invalidate` any cached row that it changes.
class SqlStoreBase : public SqlQueries {
public:
    using transaction_type = SqlTransaction;
    static constexpr bool thread_safe = true;

    /// Runs set-up SQL: any number of statements, with no parameters and no timeout.
    void run_script(const std::string& sql) { database_->run_script(sql); }

    /// Calls `body` at most once, in a transaction. Commits unless it throws or the deadline
    /// passed.
    void transact(const CommitDeadline& deadline,
                  const std::function<void(SqlTransaction&)>& body) {
        bool repeatable = true;
        database_->for_transaction(
            [&](detail::SqlConnection& connection) {
                const detail::SqlRollback rollback{connection};
                connection.run_one({database_->dialect().begin});
                repeatable = false;
                SqlTransaction{connection}.run_and_commit(body, deadline);
            },
            repeatable);
    }

    void transact(const std::function<void(SqlTransaction&)>& body) {
        transact(CommitDeadline{}, body);
    }

    /// A write either rolls back, whatever was thrown inside it, or throws `SqlCommitInDoubt`.
    [[nodiscard]] static bool is_rejection(const std::exception_ptr& error) noexcept {
        if (!error) {
            return false;
        }
        try {
            std::rethrow_exception(error);
        } catch (const SqlCommitInDoubt&) {
            return false;
        } catch (...) {
            return true;
        }
    }

    void attach(const AdapterContext& context) { database_->lower_timeout(context.mark_ttl / 4); }

protected:
    explicit SqlStoreBase(std::shared_ptr<detail::SqlDatabase> database)
        : database_(std::move(database)) {}

    [[nodiscard]] const std::shared_ptr<detail::SqlDatabase>& database() const { return database_; }

private:
    detail::SqlResult run(const detail::SqlStatement& statement) final {
        detail::SqlResult result;
        database_->for_statements([&](detail::SqlConnection& connection) {
            result = detail::run_committing(connection, {&statement, 1}, CommitDeadline{});
        });
        return result;
    }

    std::shared_ptr<detail::SqlDatabase> database_;
};

} // namespace serial_router
