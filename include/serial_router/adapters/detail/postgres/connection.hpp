#pragma once

#include <serial_router/adapters/detail/postgres/placeholders.hpp>
#include <serial_router/adapters/detail/postgres/results.hpp>
#include <serial_router/adapters/detail/sql/connection.hpp>
#include <serial_router/adapters/detail/sql/network.hpp>

#include <libpq-fe.h>
#include <sys/socket.h>

#include <any>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// A statement's parameters as libpq takes them. Refers to the statement's own texts and blobs.
class PostgresParameters {
public:
    PostgresParameters(const SqlCells& cells, std::span<const Oid> types)
        : values_(cells.size()), lengths_(cells.size()), formats_(cells.size()),
          numbers_(cells.size()) {
        for (std::size_t i = 0; i < cells.size(); ++i) {
            if (const auto* blob = std::get_if<SqlBlob>(&cells[i])) {
                set(i, blob->bytes, true);
            } else if (const auto* text = std::get_if<std::string>(&cells[i])) {
                set(i, *text, types[i] == postgres_type::bytea);
            } else if (!std::holds_alternative<std::monostate>(cells[i])) {
                numbers_[i] = sql_text(cells[i]);
                set(i, numbers_[i], false);
            }
        }
    }

    int send(PGconn* connection, const std::string& statement_name, bool binary_rows) const {
        return PQsendQueryPrepared(connection, statement_name.c_str(),
                                   static_cast<int>(values_.size()), values_.data(),
                                   lengths_.data(), formats_.data(), binary_rows ? 1 : 0);
    }

private:
    /// Just under the server's limit for one message.
    static constexpr std::size_t max_bytes = 1'000'000'000;

    void set(std::size_t index, const std::string& bytes, bool is_binary) {
        if (bytes.size() > max_bytes) {
            throw postgres_error(SqlErrorKind::mismatch, "a value cannot be larger than 1 GB");
        }
        if (!is_binary && bytes.find('\0') != std::string::npos) {
            throw postgres_error(SqlErrorKind::mismatch, "text cannot hold a NUL character");
        }
        values_[index] = bytes.c_str();
        lengths_[index] = static_cast<int>(bytes.size());
        formats_[index] = is_binary ? 1 : 0;
    }

    std::vector<const char*> values_;
    std::vector<int> lengths_;
    std::vector<int> formats_;
    std::vector<std::string> numbers_;
};

/// Each `run` is one pipeline, and so one round trip. Between calls the connection is out of
/// pipeline mode, so that the native handle behaves as usual. A lone `BEGIN` waits to travel with
/// the next statement.
class PostgresConnection final : public SqlConnection {
public:
    PostgresConnection(const std::string& url, std::chrono::milliseconds timeout) {
        const std::string seconds =
            std::to_string(ceil<std::chrono::seconds>(client_patience(timeout)).count());
        // The URL, given as `dbname`, overrides what comes before it.
        const std::array<const char*, 5> keywords{"connect_timeout", "fallback_application_name",
                                                  "dbname", "client_encoding", nullptr};
        const std::array<const char*, 5> values{seconds.c_str(), "serial_router", url.c_str(),
                                                "UTF8", nullptr};
        handle_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
        if (PQstatus(handle()) != CONNECTION_OK || PQsetnonblocking(handle(), 1) != 0) {
            throw postgres_error(SqlErrorKind::unreachable, PQerrorMessage(handle()));
        }
        PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
    }

    void run(std::span<const SqlStatement> statements, std::vector<SqlResult>& results) override {
        if (statements.size() == 1 && statements.front().sql == "BEGIN" && !in_transaction()) {
            owes_begin_ = true;
            results.emplace_back();
            return;
        }
        // Whatever can be refused on this side is, before any statement is sent.
        std::vector<std::pair<const Prepared*, PostgresParameters>> ready;
        ready.reserve(statements.size());
        for (const SqlStatement& statement : statements) {
            const Prepared& prepared =
                prepared_.find_or_add(statement.sql, [&] { return prepare(statement); });
            check_parameter_count(statement, prepared.types.size());
            ready.emplace_back(&prepared, PostgresParameters{statement.parameters, prepared.types});
        }
        bool rolled_back = false;
        bool begins = std::exchange(owes_begin_, false);
        pipeline(
            [&] {
                if (begins) {
                    check(PQsendQueryParams(handle(), "BEGIN", 0, nullptr, nullptr, nullptr,
                                            nullptr, 0));
                }
                for (const auto& [prepared, parameters] : ready) {
                    check(parameters.send(handle(), prepared->name, prepared->binary_rows));
                }
            },
            [&](PGresult* result) {
                rolled_back = std::string_view{PQcmdStatus(result)} == "ROLLBACK";
                if (!std::exchange(begins, false)) {
                    results.push_back(postgres_rows(result));
                }
            });
        if (rolled_back && statements.back().sql == "COMMIT") {
            throw postgres_error(SqlErrorKind::other,
                                 "the transaction rolled back, because a statement in it failed");
        }
    }

    void run_script(const std::string& sql) override {
        std::optional<SqlError> failure;
        check(PQsendQuery(handle(), std::exchange(owes_begin_, false) ? ("BEGIN;" + sql).c_str()
                                                                      : sql.c_str()));
        while (const PostgresOwned<PGresult> result = next_result()) {
            succeeded(result.get(), failure);
        }
        if (failure) {
            throw SqlError{*failure};
        }
    }

    void set_timeout(std::chrono::milliseconds timeout) override {
        patience_ = client_patience(timeout);
        const std::string limit = std::to_string(timeout.count());
        run_script("SET statement_timeout = " + limit +
                   "; SET idle_in_transaction_session_timeout = " + limit);
    }

    [[nodiscard]] bool in_transaction() const override {
        return !closed_ && (owes_begin_ || PQtransactionStatus(handle()) != PQTRANS_IDLE);
    }

    [[nodiscard]] bool is_open() const override {
        return !closed_ && PQstatus(handle()) == CONNECTION_OK && is_quiet(PQsocket(handle()));
    }

    [[nodiscard]] std::size_t prepared_count() const override { return prepared_.size(); }

    [[nodiscard]] std::any native_handle() override {
        if (owes_begin_) {
            run_script("");
        }
        return handle();
    }

    void await_notification(std::chrono::milliseconds patience) override {
        if (!drop_notifications() && wait_for_socket(PQsocket(handle()), POLLIN, patience)) {
            check(PQconsumeInput(handle()));
            drop_notifications();
        }
    }

private:
    struct Prepared {
        std::string name;
        std::vector<Oid> types;
        bool binary_rows = false;
    };

    [[nodiscard]] PGconn* handle() const { return handle_.get(); }

    /// Makes the server roll back now, though the handle lives on until the pool drops it.
    void close() {
        closed_ = true;
        ::shutdown(PQsocket(handle()), SHUT_RDWR);
    }

    [[noreturn]] void close_and_throw(const SqlError& error) {
        close();
        throw SqlError{error};
    }

    void check(int status) {
        if (status != 1) {
            close_and_throw(
                postgres_error(SqlErrorKind::connection_lost, PQerrorMessage(handle())));
        }
    }

    bool drop_notifications() {
        bool any = false;
        while (PostgresOwned<void>{PQnotifies(handle())}) {
            any = true;
        }
        return any;
    }

    Prepared prepare(const SqlStatement& statement) {
        const std::string sql = statement.parameters.empty() ? std::string{statement.sql}
                                                             : number_placeholders(statement.sql);
        Prepared prepared{"serial_router_" + std::to_string(++names_used_), {}};
        try {
            pipeline(
                [&] {
                    check(PQsendPrepare(handle(), prepared.name.c_str(), sql.c_str(), 0, nullptr));
                    check(PQsendDescribePrepared(handle(), prepared.name.c_str()));
                },
                [&](PGresult* result) {
                    for (int i = 0; i < PQnparams(result); ++i) {
                        prepared.types.push_back(PQparamtype(result, i));
                    }
                    prepared.binary_rows = postgres_prefers_binary(result);
                });
        } catch (const SqlError& error) {
            throw_as_never_ran(error);
        }
        return prepared;
    }

    /// After a failure the server skips the rest of the pipeline, which is still read to its end.
    void pipeline(const std::function<void()>& send,
                  const std::function<void(PGresult*)>& on_result) {
        std::optional<SqlError> failure;
        try {
            check(PQenterPipelineMode(handle()));
            send();
            check(PQpipelineSync(handle()));
            for (bool at_sync = false; !at_sync;) {
                const PostgresOwned<PGresult> result = next_result();
                at_sync = result && PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC;
                if (result && !at_sync && succeeded(result.get(), failure)) {
                    on_result(result.get());
                }
            }
            check(PQexitPipelineMode(handle()));
        } catch (...) {
            close();
            throw;
        }
        if (failure) {
            throw SqlError{*failure};
        }
    }

    /// Keeps the first failure, or throws it at once if it ends the connection.
    bool succeeded(const PGresult* result, std::optional<SqlError>& failure) {
        switch (PQresultStatus(result)) {
        case PGRES_COMMAND_OK:
        case PGRES_TUPLES_OK:
        case PGRES_EMPTY_QUERY: return true;
        case PGRES_PIPELINE_ABORTED: return false;
        case PGRES_FATAL_ERROR: break;
        default:
            close_and_throw(postgres_error(SqlErrorKind::connection_lost,
                                           "COPY to or from the client needs the native handle"));
        }
        if (!failure) {
            failure = postgres_error(result);
        }
        if (is_connection_fault(*failure)) {
            close_and_throw(*failure);
        }
        return false;
    }

    /// Reads while it writes, or both sides could block on full buffers.
    PostgresOwned<PGresult> next_result() {
        while (PQisBusy(handle()) != 0) {
            const int unsent = PQflush(handle());
            check(unsent < 0 ? 0 : 1);
            if (PQisBusy(handle()) == 0) {
                break; // Flushing reads too.
            }
            if (!wait_for_socket(PQsocket(handle()), unsent > 0 ? POLLIN | POLLOUT : POLLIN,
                                 patience_)) {
                close_and_throw(postgres_error(SqlErrorKind::connection_lost,
                                               "the server did not answer within " +
                                                   std::to_string(patience_.count()) + " ms"));
            }
            check(PQconsumeInput(handle()));
        }
        PostgresOwned<PGresult> result{PQgetResult(handle())};
        check(result || PQstatus(handle()) == CONNECTION_OK ? 1 : 0);
        return result;
    }

    PostgresOwned<PGconn> handle_;
    std::chrono::milliseconds patience_ = endless_patience;
    PreparedStatements<Prepared> prepared_;
    std::size_t names_used_ = 0;
    bool owes_begin_ = false;
    bool closed_ = false;
};

} // namespace serial_router::detail
