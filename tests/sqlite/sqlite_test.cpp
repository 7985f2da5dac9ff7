#include "sql/database.hpp"
#include "support/temp_dir.hpp"

#include <serial_router/adapters/sqlite.hpp>

#include <cstdint>
#include <fstream>
#include <limits>

namespace sql_test {

const Database& database() {
    static const support::TempDir directory;
    static const Database sqlite{
        .open = [](sr::SqlOptions options) -> Stock {
            options.on_connect = "PRAGMA synchronous = OFF";
            return sr::SqliteStore<long, int>{directory.file("shop.db"), stock_table, options};
        },
        .quote = '`',
        .blob_type = "BLOB",
        .caseless_text_type = "TEXT COLLATE NOCASE",
        .history_trigger = "CREATE TRIGGER keep_history AFTER UPDATE ON stock BEGIN"
                           " INSERT INTO history SELECT COUNT(*), NEW.units FROM history; END",
        .capping_trigger = "CREATE TRIGGER cap AFTER UPDATE ON stock WHEN NEW.units > 100 BEGIN"
                           " UPDATE stock SET units = 100 WHERE sku = NEW.sku; END",
    };
    return sqlite;
}

TEST_CASE("a database that connections cannot share is refused") {
    for (const char* path : {":memory:", "", "file:shop?mode=memory&cache=shared"}) {
        CHECK_THROWS_WITH((sr::SqliteStore<long, int>{path, stock_table}),
                          ContainsSubstring("in-memory or temporary"));
    }
}

TEST_CASE("a file that cannot be opened is named") {
    const support::TempDir directory;
    std::ofstream{directory.file("notes.txt")} << std::string(200, 'x');
    for (const std::string name : {"missing/shop.db", "notes.txt"}) {
        check_error([&] { sr::SqliteStore<long, int>{directory.file(name), stock_table}.erase(1); },
                    Kind::unreachable, name);
    }
}

TEST_CASE("stores that open a new file at once all find it in WAL mode, with durable commits") {
    const support::TempDir directory;
    using Settings = std::tuple<std::string, int, bool>;
    std::vector<std::optional<Settings>> seen(6);
    in_parallel(6, [&](int i) {
        sr::SqliteStore<long, int> store{directory.file("shop.db"), stock_table, patient};
        seen[static_cast<std::size_t>(i)] = store.query_one<Settings>(
            "SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_foreign_keys");
    });
    CHECK(seen == decltype(seen)(6, Settings{"wal", 2, true}));
}

TEST_CASE_METHOD(Fixture, "a number that SQLite would change is refused") {
    check_error([&] { stock.execute("SELECT ?", std::numeric_limits<double>::quiet_NaN()); },
                Kind::mismatch, "nan");
    check_error([&] { stock.execute("SELECT ?", std::numeric_limits<std::uint64_t>::max()); },
                Kind::mismatch, "18446744073709551615");
}

TEST_CASE_METHOD(Fixture, "a constraint that fails at the commit is a rejection") {
    auto items = create_items<long, int>(
        "id INTEGER PRIMARY KEY, content REFERENCES stock DEFERRABLE INITIALLY DEFERRED");
    check_error([&] { items.save(1, 9); }, Kind::constraint, "FOREIGN KEY");
    CHECK(items.load(1) == std::nullopt);
}

TEST_CASE_METHOD(Fixture, "the native handle is the transaction's sqlite3") {
    stock.transact([](sr::SqlTransaction& transaction) {
        transaction.execute("INSERT INTO stock VALUES (7, 1)");
        CHECK(sqlite3_last_insert_rowid(transaction.native_handle<sqlite3>()) == 1);
    });
}

} // namespace sql_test
