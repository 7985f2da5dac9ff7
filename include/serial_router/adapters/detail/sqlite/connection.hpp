#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>

#include <sqlite3.h>

#include <algorithm>
#include <any>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace serial_router::detail {

class SqliteConnection final : public SqlConnection {
    using Clock = std::chrono::steady_clock;

public:
    SqliteConnection(const std::string& path, std::chrono::milliseconds timeout)
        : timeout_(timeout) {
        sqlite3* opened = nullptr;
        const int code = sqlite3_open_v2(path.c_str(), &opened,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
                                             SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                         nullptr);
        handle_.reset(opened);
        if (code != SQLITE_OK) {
            throw_cannot_open(path);
        }
        sqlite3_extended_result_codes(opened, 1);
        sqlite3_busy_handler(opened, &wait_while_busy, this);
        use_write_ahead_log(path);
        run_script("PRAGMA foreign_keys = ON");
    }

    void run(std::span<const SqlStatement> statements, std::vector<SqlResult>& results) override {
        for (const SqlStatement& statement : statements) {
            const Prepared& prepared =
                prepared_.find_or_add(statement.sql, [&] { return prepare(statement.sql); });
            const std::unique_ptr<sqlite3_stmt, Reset> running{prepared.get()};
            bind(running.get(), statement);
            results.push_back(step_to_end(running.get()));
        }
    }

    void run_script(const std::string& sql) override {
        check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
    }

    void set_timeout(std::chrono::milliseconds timeout) override { timeout_ = timeout; }

    [[nodiscard]] bool in_transaction() const override {
        return sqlite3_get_autocommit(handle_.get()) == 0;
    }

    [[nodiscard]] bool is_open() const override { return true; }
    [[nodiscard]] std::size_t prepared_count() const override { return prepared_.size(); }
    [[nodiscard]] std::any native_handle() override { return handle_.get(); }

private:
    struct Close {
        void operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
        void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
    };
    struct Reset {
        void operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }
    };
    using Prepared = std::unique_ptr<sqlite3_stmt, Close>;

    /// SQLite's own handler sleeps for up to 100 ms at a time, far longer than a commit takes.
    static int wait_while_busy(void* connection, int earlier_waits) {
        auto& self = *static_cast<SqliteConnection*>(connection);
        if (earlier_waits == 0) {
            self.busy_since_ = Clock::now();
        } else if (Clock::now() - self.busy_since_ >= self.timeout_) {
            return 0;
        }
        std::this_thread::sleep_for(std::chrono::microseconds{50} *
                                    (1 + std::min(earlier_waits, 19)));
        return 1;
    }

    void use_write_ahead_log(const std::string& path) {
        // Changing the journal mode can report a busy database without calling the busy handler.
        const auto give_up = Clock::now() + timeout_;
        int code = SQLITE_OK;
        while ((code = sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr,
                                    nullptr)) != SQLITE_OK) {
            if (primary(code) != SQLITE_BUSY || Clock::now() > give_up) {
                throw_cannot_open(path);
            }
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
        if (sql_text(run_one({"PRAGMA journal_mode"}).cells.front()) != "wal") {
            throw std::invalid_argument(
                "serial_router: SQLite cannot keep a write-ahead log for \"" + path +
                "\". The store's connections share a file, so an in-memory or temporary database "
                "will not do");
        }
    }

    [[noreturn]] void throw_cannot_open(const std::string& path) const {
        throw SqlError(SqlErrorKind::unreachable,
                       "SQLite cannot open \"" + path + "\": " + sqlite3_errmsg(handle_.get()));
    }

    static int primary(int code) { return code % 256; }

    static SqlErrorKind kind_of(int code) {
        if (code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_UNIQUE) {
            return SqlErrorKind::duplicate;
        }
        switch (primary(code)) {
        case SQLITE_CONSTRAINT: return SqlErrorKind::constraint;
        case SQLITE_BUSY: return SqlErrorKind::timed_out;
        case SQLITE_MISMATCH: return SqlErrorKind::mismatch;
        // After these, a commit may have reached the log.
        case SQLITE_IOERR:
        case SQLITE_NOMEM: return SqlErrorKind::connection_lost;
        default: return SqlErrorKind::other;
        }
    }

    void check(int code) const {
        if (code != SQLITE_OK && code != SQLITE_DONE) {
            throw SqlError(kind_of(code), std::string{"SQLite: "} + sqlite3_errmsg(handle_.get()),
                           std::to_string(code));
        }
    }

    /// Compiles the first statement of `sql`, if there is one, and removes it.
    Prepared prepare_next(std::string_view& sql) const {
        sqlite3_stmt* statement = nullptr;
        const char* rest = nullptr;
        check(sqlite3_prepare_v3(handle_.get(), sql.data(), static_cast<int>(sql.size()),
                                 SQLITE_PREPARE_PERSISTENT, &statement, &rest));
        sql.remove_prefix(static_cast<std::size_t>(rest - sql.data()));
        return Prepared{statement};
    }

    [[nodiscard]] Prepared prepare(std::string_view sql) const {
        // Only running a statement makes SQLite notice that another connection changed the schema.
        check(sqlite3_exec(handle_.get(), "SELECT 1 FROM sqlite_master LIMIT 1", nullptr, nullptr,
                           nullptr));
        Prepared first = sql.empty() ? nullptr : prepare_next(sql);
        if (!first || prepare_next(sql)) {
            throw SqlError(SqlErrorKind::other,
                           "SQLite: give exactly one statement, or use run_script");
        }
        return first;
    }

    void bind(sqlite3_stmt* prepared, const SqlStatement& statement) const {
        check_parameter_count(statement,
                              static_cast<std::size_t>(sqlite3_bind_parameter_count(prepared)));
        int position = 0;
        for (const SqlValue& value : statement.parameters) {
            check(bind_value(prepared, ++position, value));
        }
    }

    /// Text and blobs are not copied: every parameter is bound again before the next run.
    static int bind_value(sqlite3_stmt* prepared, int position, const SqlValue& value) {
        if (const auto* number = std::get_if<std::int64_t>(&value)) {
            return sqlite3_bind_int64(prepared, position, *number);
        }
        if (const auto* text = std::get_if<std::string>(&value)) {
            return sqlite3_bind_text64(prepared, position, text->data(), text->size(), nullptr,
                                       SQLITE_UTF8);
        }
        if (const auto* blob = std::get_if<SqlBlob>(&value)) {
            return sqlite3_bind_blob64(prepared, position, blob->bytes.data(), blob->bytes.size(),
                                       nullptr);
        }
        if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isnan(*real)) {
            return sqlite3_bind_double(prepared, position, *real);
        }
        if (std::holds_alternative<std::monostate>(value)) {
            return sqlite3_bind_null(prepared, position);
        }
        throw SqlError(SqlErrorKind::mismatch, "SQLite cannot hold the number " + sql_text(value));
    }

    SqlResult step_to_end(sqlite3_stmt* prepared) const {
        SqlResult result;
        const sqlite3_int64 changes_before = sqlite3_total_changes64(handle_.get());
        int code = SQLITE_OK;
        while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
            const int width = sqlite3_column_count(prepared);
            result.width = static_cast<std::size_t>(width);
            for (int column = 0; column < width; ++column) {
                result.cells.push_back(read_value(prepared, column));
            }
        }
        check(code);
        if (sqlite3_total_changes64(handle_.get()) != changes_before) {
            result.affected = static_cast<std::uint64_t>(sqlite3_changes64(handle_.get()));
        }
        return result;
    }

    static SqlValue read_value(sqlite3_stmt* prepared, int column) {
        const auto bytes = [&](const void* data) {
            const auto* first = static_cast<const char*>(data);
            return std::string(first, first + sqlite3_column_bytes(prepared, column));
        };
        switch (sqlite3_column_type(prepared, column)) {
        case SQLITE_INTEGER: return std::int64_t{sqlite3_column_int64(prepared, column)};
        case SQLITE_FLOAT: return sqlite3_column_double(prepared, column);
        case SQLITE_TEXT: return bytes(sqlite3_column_text(prepared, column));
        case SQLITE_BLOB: return SqlBlob{bytes(sqlite3_column_blob(prepared, column))};
        default: return {};
        }
    }

    std::chrono::milliseconds timeout_;
    Clock::time_point busy_since_;
    std::unique_ptr<sqlite3, Close> handle_;
    PreparedStatements<Prepared> prepared_;
};

} // namespace serial_router::detail
