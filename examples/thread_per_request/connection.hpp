#pragma once

#include <sqlite3.h>

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

/// Stands for the connection class that a program already has. It is not thread-safe.
class Connection {
public:
    explicit Connection(const std::string& path) {
        sqlite3* opened = nullptr;
        constexpr int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
        const int status = sqlite3_open_v2(path.c_str(), &opened, flags, nullptr);
        database_.reset(opened);
        check(status == SQLITE_OK);
        sqlite3_busy_timeout(opened, 60'000);
    }

    /// Runs one statement, and gives its first row, which is empty if there is none.
    std::vector<std::string> run(const char* sql, std::initializer_list<std::string> values = {}) {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) == SQLITE_OK);
        const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner{statement,
                                                                          sqlite3_finalize};
        for (int place = 1; const std::string& value : values) {
            check(sqlite3_bind_text64(statement, place++, value.data(), value.size(), nullptr,
                                      SQLITE_UTF8) == SQLITE_OK);
        }
        const int status = sqlite3_step(statement);
        check(status == SQLITE_ROW || status == SQLITE_DONE);
        std::vector<std::string> row;
        for (int column = 0; column < sqlite3_data_count(statement); ++column) {
            const unsigned char* text = sqlite3_column_text(statement, column);
            row.emplace_back(text, text + sqlite3_column_bytes(statement, column));
        }
        return row;
    }

private:
    void check(bool succeeded) const {
        if (!succeeded) {
            throw std::runtime_error{sqlite3_errmsg(database_.get())};
        }
    }

    // Closing rolls back an open transaction.
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};
