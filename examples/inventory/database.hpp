#pragma once

#include "inventory/settings.hpp"
#include "support/temp_dir.hpp"

#include <serial_router/adapters/sqlite.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace inventory {

using Sku = std::int64_t;
using Stock = std::int64_t;

/// More than any run can sell.
inline constexpr Stock opening_stock = 1'000'000'000;

/// A Store on a new SQLite file. It counts queries, and delays each on its way there and back, as a
/// network to a database server would. A transaction is one query.
class Database {
public:
    using value_type = Stock;
    static constexpr bool thread_safe = true;

    explicit Database(const Settings& settings) : delay_us_{settings.delay_us} {
        table_.run_script(
            "CREATE TABLE products (sku INTEGER PRIMARY KEY, stock INTEGER NOT NULL)");
        table_.transact([&](serial_router::SqlTransaction& transaction) {
            for (Sku sku = 0; sku < settings.products; ++sku) {
                transaction.execute("INSERT INTO products VALUES (?, ?)", sku, opening_stock);
            }
        });
    }

    std::optional<Stock> load(const Sku& sku) {
        const RoundTrip trip{*this};
        return table_.load(sku);
    }

    std::vector<std::optional<Stock>> load_many(std::span<const Sku> skus) {
        const RoundTrip trip{*this};
        return table_.load_many(skus);
    }

    void modify(const Sku& sku, const serial_router::Modifier<Stock>& change) {
        const RoundTrip trip{*this};
        table_.modify(sku, change);
    }

    void commit_group(const Sku& sku, serial_router::WriteGroup<Stock>& group) {
        const RoundTrip trip{*this};
        table_.commit_group(sku, group);
    }

    static bool is_rejection(const std::exception_ptr& error) { return Table::is_rejection(error); }

    [[nodiscard]] std::uint64_t queries() const { return queries_; }

    /// Neither delayed nor counted.
    [[nodiscard]] Stock true_stock(Sku sku) const { return table_.load(sku).value(); }

private:
    using Table = serial_router::SqliteStore<Sku, Stock>;

    class RoundTrip {
    public:
        explicit RoundTrip(Database& database) : longest_us_{database.delay_us_} {
            ++database.queries_;
            travel();
        }
        RoundTrip(const RoundTrip&) = delete;
        RoundTrip& operator=(const RoundTrip&) = delete;
        ~RoundTrip() { travel(); }

    private:
        void travel() const {
            thread_local std::minstd_rand random{std::random_device{}()};
            std::this_thread::sleep_for(
                std::chrono::microseconds{std::uniform_int_distribution{0, longest_us_}(random)});
        }

        int longest_us_;
    };

    int delay_us_;
    std::atomic<std::uint64_t> queries_ = 0;
    support::TempDir directory_;
    Table table_{directory_.file("shop.db"),
                 {.name = "products", .key = {"sku"}, .columns = {"stock"}},
                 {.on_connect = "PRAGMA synchronous = NORMAL"}};
};

} // namespace inventory
