#pragma once

#include <serial_router/adapters/detail/sql/database.hpp>
#include <serial_router/adapters/sql_queries.hpp>
#include <serial_router/commit_deadline.hpp>

#include <any>
#include <exception>
#include <functional>
#include <stdexcept>

namespace serial_router {

/// An open transaction of a SQL store, valid until the function that was given it returns. The
/// store commits it. A statement that fails takes the whole transaction with it, on every database
/// and even if its exception is caught.
class SqlTransaction final : public SqlQueries {
public:
    SqlTransaction(const SqlTransaction&) = delete;
    SqlTransaction& operator=(const SqlTransaction&) = delete;
    ~SqlTransaction() override = default;

    /// The client library's connection: `sqlite3`, `PGconn` or `MysqlHandle`. Leave the transaction
    /// open, and no result unread.
    template <class Handle>
    [[nodiscard]] Handle* native_handle() {
        const std::any handle = connection_.native_handle();
        if (auto* const* typed = std::any_cast<Handle*>(&handle)) {
            return *typed;
        }
        throw std::invalid_argument("serial_router: the native handle is of another type");
    }

private:
    friend class SqlStoreBase;

    explicit SqlTransaction(detail::SqlConnection& connection) : connection_(connection) {}

    void run_and_commit(const std::function<void(SqlTransaction&)>& body,
                        const CommitDeadline& deadline) {
        try {
            body(*this);
        } catch (...) {
            if (!failure_) {
                check_still_open();
            }
            throw;
        }
        check_usable();
        const detail::SqlStatement commit{"COMMIT"};
        detail::run_committing(connection_, {&commit, 1}, deadline);
    }

    detail::SqlResult run(const detail::SqlStatement& statement) override {
        check_usable();
        try {
            return connection_.run_one(statement);
        } catch (...) {
            failure_ = std::current_exception();
            throw;
        }
    }

    void check_usable() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        check_still_open();
    }

    void check_still_open() const {
        if (!connection_.in_transaction()) {
            throw SqlCommitInDoubt("a statement ended the transaction that the store began");
        }
    }

    detail::SqlConnection& connection_;
    std::exception_ptr failure_;
};

} // namespace serial_router
