// One blocking read at a time, each of a key that is not cached, on SQLite.

#include "rivals/classic.hpp"
#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/main.hpp"
#include "support/temp_dir.hpp"
#include "support/timing.hpp"

#include <serial_router/adapters/sqlite.hpp>
#include <serial_router/serial_router.hpp>

#include <thread>

namespace {

namespace sr = serial_router;
using Key = std::int64_t;
using Store = sr::SqliteStore<Key, std::string>;
using Cache = sr::MemoryCache<Key, std::string>;

constexpr Key rows = 100'000;

void miss_latency() {
    const support::TempDir dir;
    Store store(dir.path() / "rows.db", {.name = "rows", .key = {"id"}, .columns = {"text"}});
    store.run_script("CREATE TABLE rows (id INTEGER PRIMARY KEY, text TEXT NOT NULL)");
    store.run_script(
        "WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < " +
        std::to_string(rows) + ") INSERT INTO rows SELECT i, hex(randomblob(50)) FROM n");
    sr::SerialRouter<Key, Store, Cache> router(store, Cache{});
    Cache cache;
    rivals::Classic<Key, Store, Cache> classic(store, cache);

    std::vector<Key> unread(rows);
    std::iota(unread.begin(), unread.end(), 0);
    std::ranges::shuffle(unread, std::mt19937_64(bench::fresh_seed()));

    bench::Comparison table({.name = "miss_latency",
                             .unit = "p50 in microseconds",
                             .contenders = {"SerialRouter", "classic, polling every 20 ms"},
                             .better = bench::Better::lower});
    for (const int pause_ms : {0, 2}) {
        const auto reads_of = [&](auto& contender, std::size_t count) -> bench::Round {
            return [&, count] {
                std::vector<double> times(count);
                for (double& time : times) {
                    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
                    time = 1e6 * bench::seconds_of(
                                     [&] { bench::keep(contender.get(unread.back()).value()); });
                    unread.pop_back();
                }
                return bench::median(times);
            };
        };
        table.run_case(pause_ms == 0 ? "back to back" : "after 2 ms of idleness",
                       {reads_of(router, 101), reads_of(classic, 11)});
    }
    table.finish();
}

} // namespace

int main(int argc, char** argv) {
    return bench::run_main(argc, argv, {{"miss_latency", miss_latency}});
}
