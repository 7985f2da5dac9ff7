#pragma once

// Lone calls of the SQL stores, with no router, beside the same on each database's own client.

#include "service/database.hpp"
#include "service/site.hpp"
#include "service/stores.hpp"
#include "support/comparison.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace service {

inline void compare_sql_calls(bench::Comparison& comparison, const std::string& label,
                              const Address& address, std::size_t size) {
    const std::size_t rows = size > 1'000 ? many : 8'192;
    const Table table{address, rows, size, false};
    auto store = open_store<std::int64_t>(address);
    Database database{address};
    const auto keys = bench::KeySource{bench::Popularity::uniform, rows}.stream(4'096 + many);
    std::uint32_t stamp = 0;

    const auto round = [&](const auto& call) -> bench::Round {
        return [&] {
            const auto start = Clock::now();
            std::size_t calls = 0;
            for (; Clock::now() < start + std::chrono::milliseconds{30}; ++calls) {
                call(&keys[calls % 4'096]);
            }
            return 1e6 * Seconds{Clock::now() - start}.count() / static_cast<double>(calls);
        };
    };
    const auto compare = [&](const char* name, const auto& call) {
        comparison.run_case(label + ", " + std::to_string(size) + " bytes, " + name,
                            {round([&](const std::int64_t* key) { call(store, *key); }),
                             round([&](const std::int64_t* key) { call(database, *key); })});
    };
    compare("load", [](auto& db, std::int64_t key) { bench::keep(db.load(key)); });
    comparison.run_case(
        label + ", " + std::to_string(size) + " bytes, load_many",
        {round([&](const std::int64_t* key) { bench::keep(store.load_many({key, many})); }),
         round([&](const std::int64_t* key) {
             bench::keep(database.load_many(std::vector<Parameter>(key, key + many)));
         })});
    compare("save", [&](auto& db, std::int64_t key) { db.save(key, table.value(++stamp)); });
    compare("modify", [&](auto& db, std::int64_t key) { db.modify(key, table.change(++stamp)); });
    compare("erase, save", [&](auto& db, std::int64_t key) {
        db.erase(key);
        db.save(key, table.value(++stamp));
    });
}

/// Takes the names of databases, as a matrix label has them.
inline void sql_calls(std::vector<std::string> names) {
    if (names.empty()) {
        names = Cell::words[Cell::store];
    }
    Servers servers;
    bench::Comparison comparison({.name = "sql_calls",
                                  .unit = "microseconds a call",
                                  .contenders = {"SqlStore", "by hand"},
                                  .better = bench::Better::lower,
                                  .rounds = 5});
    for (const std::string& name : names) {
        const Cell cell{name};
        if (cell[Cell::store].empty()) {
            throw std::invalid_argument{name + " is not a database"};
        }
        for (const std::size_t size : {100U, 1'000'000U}) {
            compare_sql_calls(comparison, name, servers.address(cell.as<Product>(Cell::store)),
                              size);
        }
    }
    comparison.finish();
}

} // namespace service
