// What differs between the databases, but for the parts that need Boost.MySQL.

#include "service/database.hpp"
#include "service/stores.hpp"
#include "support/keys.hpp"

#include <serial_router/adapters/postgres.hpp>
#include <serial_router/adapters/sqlite.hpp>

#include <libpq-fe.h>
#include <sqlite3.h>

#include <random>
#include <stdexcept>

namespace service {
namespace {

constexpr const char* sqlite_settings = "PRAGMA synchronous = NORMAL";
constexpr const char* name_prefix = "catalogue:product:";

class SqliteConnection final : public Connection {
public:
    explicit SqliteConnection(const Address& address) {
        sqlite3* opened = nullptr;
        const int code = sqlite3_open_v2(address.file.c_str(), &opened,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
        handle_.reset(opened);
        require(code == SQLITE_OK && sqlite3_busy_timeout(opened, 5'000) == SQLITE_OK &&
                sqlite3_exec(opened, sqlite_settings, nullptr, nullptr, nullptr) == SQLITE_OK);
    }

    std::vector<std::string> run(Statement statement,
                                 std::span<const Parameter> parameters) override {
        sqlite3_stmt* prepared = prepare(statement);
        for (int position = 1; const Parameter& parameter : parameters) {
            if (const auto* text = std::get_if<std::string_view>(&parameter)) {
                sqlite3_bind_text(prepared, position++, text->data(),
                                  static_cast<int>(text->size()), nullptr);
            } else {
                sqlite3_bind_int64(prepared, position++, std::get<std::int64_t>(parameter));
            }
        }
        std::vector<std::string> cells;
        while (sqlite3_step(prepared) == SQLITE_ROW) {
            for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
                const auto* text = static_cast<const char*>(sqlite3_column_blob(prepared, column));
                cells.emplace_back(text, text + sqlite3_column_bytes(prepared, column));
            }
        }
        require(sqlite3_reset(prepared) == SQLITE_OK);
        return cells;
    }

private:
    struct Close {
        void operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
        void operator()(sqlite3_stmt* prepared) const { sqlite3_finalize(prepared); }
    };

    void require(bool holds) const {
        if (!holds) {
            throw std::runtime_error{sqlite3_errmsg(handle_.get())};
        }
    }

    sqlite3_stmt* prepare(Statement statement) {
        auto& prepared = prepared_[static_cast<std::size_t>(statement)];
        if (!prepared) {
            sqlite3_stmt* made = nullptr;
            require(sqlite3_prepare_v2(handle_.get(), sql_of(Product::sqlite, statement).c_str(),
                                       -1, &made, nullptr) == SQLITE_OK);
            prepared.reset(made);
        }
        return prepared.get();
    }

    std::unique_ptr<sqlite3, Close> handle_;
    std::array<std::unique_ptr<sqlite3_stmt, Close>, statement_count> prepared_;
};

class PostgresConnection final : public Connection {
public:
    explicit PostgresConnection(const Address& address)
        : handle_(PQconnectdb(address.url().c_str()), &PQfinish) {}

    std::vector<std::string> run(Statement statement,
                                 std::span<const Parameter> parameters) override {
        const auto index = static_cast<std::size_t>(statement);
        const std::string name = std::to_string(index);
        if (!std::exchange(prepared_[index], true)) {
            checked(PQprepare(handle_.get(), name.c_str(),
                              sql_of(Product::postgres, statement).c_str(), 0, nullptr));
        }
        std::array<const char*, many> values{};
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            if (const auto* text = std::get_if<std::string_view>(&parameters[i])) {
                values[i] = text->data(); // NOLINT(*-stringview-data-usage): it ends with a NUL.
            } else {
                digits_[i] = std::to_string(std::get<std::int64_t>(parameters[i]));
                values[i] = digits_[i].c_str();
            }
        }
        const Result result =
            checked(PQexecPrepared(handle_.get(), name.c_str(), static_cast<int>(parameters.size()),
                                   values.data(), nullptr, nullptr, 0));
        std::vector<std::string> cells;
        for (int row = 0; row < PQntuples(result.get()); ++row) {
            for (int column = 0; column < PQnfields(result.get()); ++column) {
                const char* text = PQgetvalue(result.get(), row, column);
                cells.emplace_back(text, text + PQgetlength(result.get(), row, column));
            }
        }
        return cells;
    }

private:
    using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

    Result checked(PGresult* given) const {
        Result result{given, &PQclear};
        if (PQresultStatus(given) == PGRES_FATAL_ERROR) {
            throw std::runtime_error{PQerrorMessage(handle_.get())};
        }
        return result;
    }

    std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
    std::array<bool, statement_count> prepared_{};
    std::array<std::string, many> digits_;
};

/// Creates the table, with rows numbered up to `last`.
std::string table_script(Product product, const std::string& last, const std::string& value,
                         bool string_keys) {
    const bool mysql = product == Product::mysql;
    const std::string prefix = std::string{"'"} + name_prefix + "'";
    std::string id = "seq";
    std::string id_type = product == Product::sqlite ? "INTEGER" : "BIGINT";
    if (string_keys) {
        id = mysql ? "CONCAT(" + prefix + ", seq)" : prefix + " || seq";
        id_type = "VARCHAR(64)";
    }
    const std::array numbers{
        "(WITH RECURSIVE n(seq) AS (SELECT 0 UNION ALL SELECT seq + 1 FROM n WHERE seq < " + last +
            ") SELECT seq FROM n); ANALYZE",
        "generate_series(0, " + last + ") AS seq; ANALYZE items",
        "seq_0_to_" + last + "; ANALYZE TABLE items"};
    return "DROP TABLE IF EXISTS items; CREATE TABLE items (id " + id_type +
           " PRIMARY KEY, value " + (mysql ? "LONGTEXT" : "TEXT") +
           " NOT NULL); INSERT INTO items SELECT " + id + ", '" + value + "' FROM " +
           numbers[static_cast<std::size_t>(product)];
}

} // namespace

Table::Table(const Address& address, std::size_t rows, std::size_t value_size, bool string_keys)
    : blank_(value_size, 'a') {
    std::mt19937_64 random{bench::fresh_seed()};
    for (char& letter : blank_) {
        letter = static_cast<char>('a' + (random() % 26));
    }
    for (std::size_t row = 0; string_keys && row < rows; ++row) {
        names_.push_back(name_prefix + std::to_string(row));
    }
    open_database(address).run_script(
        table_script(address.product, std::to_string(rows - 1), value(0), string_keys));
}

std::string sql_of(Product product, Statement statement) {
    const auto parameter = [&](std::size_t position) {
        return product == Product::postgres ? '$' + std::to_string(position) : "?";
    };
    std::string select = "SELECT value FROM items WHERE id = " + parameter(1);
    switch (statement) {
    case Statement::select: return select;
    case Statement::select_many: {
        std::string sql = "SELECT id, value FROM items WHERE id IN (" + parameter(1);
        for (std::size_t position = 2; position <= many; ++position) {
            sql += ", " + parameter(position);
        }
        return sql + ")";
    }
    case Statement::lock: return product == Product::sqlite ? select : select + " FOR UPDATE";
    case Statement::upsert:
        return "INSERT INTO items VALUES (" + parameter(1) + ", " + parameter(2) + ") ON " +
               (product == Product::mysql ? "DUPLICATE KEY UPDATE value = VALUES(value)"
                                          : "CONFLICT (id) DO UPDATE SET value = excluded.value");
    case Statement::update:
        return "UPDATE items SET value = " + parameter(1) + " WHERE id = " + parameter(2);
    case Statement::erase: return "DELETE FROM items WHERE id = " + parameter(1);
    case Statement::begin: return product == Product::sqlite ? "BEGIN IMMEDIATE" : "BEGIN";
    case Statement::commit: break;
    }
    return "COMMIT";
}

std::unique_ptr<Connection> connect(const Address& address) {
    if (address.product == Product::sqlite) {
        return std::make_unique<SqliteConnection>(address);
    }
    if (address.product == Product::postgres) {
        return std::make_unique<PostgresConnection>(address);
    }
    return connect_to_mysql(address);
}

serial_router::SqlStoreBase open_database(const Address& address) {
    using Key = std::int64_t;
    // NOLINTBEGIN(cppcoreguidelines-slicing): the base holds the connections.
    if (address.product == Product::sqlite) {
        return serial_router::SqliteStore<Key, std::string>{
            address.file, items(), {.on_connect = sqlite_settings}};
    }
    if (address.product == Product::postgres) {
        return serial_router::PostgresStore<Key, std::string>{address.url(), items()};
    }
    // NOLINTEND(cppcoreguidelines-slicing)
    return open_mysql(address);
}

} // namespace service
