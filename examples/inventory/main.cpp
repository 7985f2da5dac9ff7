// Sends the same concurrent reads and purchases through four designs, and counts stale reads.

#include "inventory/database.hpp"
#include "inventory/settings.hpp"
#include "inventory/workload.hpp"
#include "rivals/cache_aside.hpp"
#include "rivals/classic.hpp"
#include "rivals/double_delete.hpp"

#include <serial_router/serial_router.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inventory {
namespace {

namespace sr = serial_router;
using Cache = sr::MemoryCache<Sku, Stock>;

std::optional<Stock> sell_one(std::optional<Stock> stock) {
    return stock.value() - 1;
}

Outcome run_serial_router(const Workload& workload, const Settings& settings) {
    Database database{settings};
    // Cache-aside has as many queries at a time as it has clients.
    const sr::Options options{.workers = static_cast<std::size_t>(settings.clients)};
    sr::SerialRouter<Sku, Database, Cache> router{std::ref(database), Cache{}, options};
    const Shop shop{
        .read = [&](Sku sku) { return router.get(sku).value(); },
        .purchase = [&](Sku sku) { return router.update(sku, &sell_one).value.value(); },
    };
    return workload.run(shop, database);
}

template <class Rival>
Outcome run_rival(const Workload& workload, const Settings& settings, const auto&... options) {
    Database database{settings};
    Cache cache;
    Rival rival{database, cache, options...};
    const Shop shop{
        .read = [&](Sku sku) { return rival.get(sku).value(); },
        .purchase = [&](Sku sku) { return rival.update(sku, &sell_one).value(); },
    };
    return workload.run(shop, database);
}

void print_row(std::string_view design, const auto&... cells) {
    std::cout << std::left << std::setw(24) << design << std::right;
    ((std::cout << std::setw(15) << cells), ...);
    std::cout << '\n' << std::flush;
}

void print_outcome(std::string_view design, const Outcome& outcome) {
    print_row(design, outcome.stale_reads, outcome.store_queries,
              static_cast<long>(outcome.requests_per_second), outcome.p99_milliseconds);
}

bool compare_designs(const Settings& settings) {
    std::cout << settings.clients << " clients send " << settings.requests << " requests each for "
              << settings.products << " products (Zipf 0.99), " << settings.purchase_percent
              << "% of them purchases.\nEvery design has a new SQLite file and in-process cache.\n"
              << "Every store query is delayed by a random 0 to " << settings.delay_us
              << " us each way, as by a network.\n"
              << "A read is stale if it misses a purchase that returned before the read began.\n\n"
              << std::fixed << std::setprecision(2);
    print_row("design", "stale reads", "store queries", "requests/s", "p99 ms");

    const Workload workload{settings};
    print_outcome("cache-aside",
                  run_rival<rivals::CacheAside<Sku, Database, Cache>>(workload, settings));
    // The sooner the second delete, the fewer stale reads, so long as it comes after any load.
    const std::chrono::milliseconds delay{5 + (2 * settings.delay_us / 1'000)};
    print_outcome("double delete (" + std::to_string(delay.count()) + " ms)",
                  run_rival<rivals::DoubleDelete<Sku, Database, Cache>>(
                      workload, settings, rivals::DoubleDeleteOptions{.delay = delay}));
    print_outcome("classic design",
                  run_rival<rivals::Classic<Sku, Database, Cache>>(workload, settings));
    const Outcome ours = run_serial_router(workload, settings);
    print_outcome("SerialRouter", ours);
    return ours.stale_reads == 0;
}

} // namespace
} // namespace inventory

int main(int argc, char** argv) try {
    const auto settings = inventory::parse_settings(argc, argv);
    if (!settings) {
        std::cout << inventory::usage();
        return EXIT_SUCCESS;
    }
    if (!inventory::compare_designs(*settings)) {
        std::cerr << "inventory: SerialRouter gave a stale read\n";
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << "inventory: " << error.what() << '\n';
    return EXIT_FAILURE;
}
