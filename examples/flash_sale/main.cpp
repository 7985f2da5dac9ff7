// Sells one product through three instances of the inventory service, kills one of them on the way,
// and checks what the buyers were told against the database.

#include "flash_sale/buyer.hpp"
#include "flash_sale/instance.hpp"
#include "flash_sale/ledger.hpp"
#include "inventory_service/command_line.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iomanip>
#include <iostream>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace shop {
namespace {

using namespace std::chrono_literals;

struct Sale {
    std::int64_t units = 10'000;
    int buyers = 64;
    bool near_cache = false;
    bool separate_caches = false;
};

/// The buyers' threads.
class Crowd {
public:
    Crowd(int size, std::span<const std::uint16_t> ports, Ledger& ledger, std::int64_t reserve)
        : ledger_{ledger}, reserve_{reserve} {
        for (int i = 0; i < size; ++i) {
            buyers_.push_back(std::async(std::launch::async, [this, ports] { buy(ports); }));
        }
    }
    Crowd(const Crowd&) = delete;
    Crowd& operator=(const Crowd&) = delete;
    ~Crowd() { dismissed_ = true; }

    /// Until then, buyers pause when only the reserve is left, so that a fast sale cannot end
    /// before the script does.
    void release_reserve() { reserve_ = -1; }

    /// Returns once no more than `stock` is left, or every buyer has gone. Throws what one threw.
    void wait_until_left(std::int64_t stock) {
        while (ledger_.totals().most_left > stock && !buyers_.empty()) {
            if (buyers_.back().wait_for(1ms) == std::future_status::ready) {
                buyers_.back().get();
                buyers_.pop_back();
            }
        }
    }

private:
    void buy(std::span<const std::uint16_t> ports) {
        Buyer buyer{ports, ledger_};
        while (!dismissed_ && (ledger_.totals().most_left <= reserve_ || buyer.visit())) {
            std::this_thread::sleep_for(10ms);
        }
    }

    Ledger& ledger_;
    std::atomic<std::int64_t> reserve_;
    std::atomic<bool> dismissed_ = false;
    std::vector<std::future<void>> buyers_;
};

void print_line(const char* label, std::int64_t count, const std::string& remark) {
    std::cout << "  " << std::left << std::setw(12) << label << std::right << std::setw(8) << count
              << "  " << remark << '\n';
}

void reconcile(const Sale& sale, const Ledger& ledger, std::int64_t left) {
    const Totals told = ledger.totals();
    std::cout << "\nReconciliation\n";
    print_line("sold", told.sold, "units, of which " + std::to_string(told.sold_twice) + " twice");
    print_line("refused", told.refused, "units that buyers were told they did not get");
    print_line("unknown", told.unknown,
               "units with no answer, of which the database committed " +
                   std::to_string(sale.units - left - told.sold));
    print_line("left", left, "units in the database");
    print_line("stale reads", told.stale_reads, "of " + std::to_string(told.reads));
    if (const std::string fault = ledger.fault(left); !fault.empty()) {
        throw std::runtime_error{fault};
    }
    if (left > 0) {
        throw std::runtime_error{"buyers were turned away while units were left"};
    }
    std::cout << "Every unit is accounted for.\n";
}

void run(const Sale& sale) {
    std::cout << "Starting Redis, PostgreSQL and three instances.\n" << std::flush;
    const support::RedisServer redis;
    const support::PostgresServer postgres;
    std::vector<std::string> arguments{"--store", postgres.url(), "--cache",
                                       sale.separate_caches ? "memory" : redis.url()};
    if (sale.near_cache) {
        arguments.emplace_back("--near-cache");
    }
    std::array instances{Instance{arguments}, Instance{arguments}, Instance{arguments}};
    const std::array ports{instances[0].port(), instances[1].port(), instances[2].port()};
    const Reply stocked = instances[0].client().request("PUT", product_path(product_on_sale),
                                                        product_body(sale.units));
    if (stocked.status != 200) {
        throw std::runtime_error{"could not stock the product: " + stocked.body};
    }

    std::cout << sale.buyers << " buyers compete for " << sale.units << " units.\n";
    Ledger ledger{sale.units};
    Crowd crowd{sale.buyers, ports, ledger, sale.units * 3 / 10};
    for (int tenths = 1; tenths <= 10; ++tenths) {
        crowd.wait_until_left(sale.units * (10 - tenths) / 10);
        std::cout << "  [" << std::string(static_cast<std::size_t>(tenths), '#')
                  << std::setw(11 - tenths) << ']' << std::setw(8) << ledger.totals().sold
                  << " sold";
        if (tenths == 3) {
            instances[1].process().stop(SIGKILL);
            std::cout << "; killed instance 2";
        } else if (tenths == 5) {
            instances[1].start();
            crowd.release_reserve();
            std::cout << "; restarted instance 2";
        }
        std::cout << '\n' << std::flush;
    }
    crowd.wait_until_left(std::numeric_limits<std::int64_t>::min());
    reconcile(sale, ledger, std::stoll(postgres.sql("SELECT stock FROM products")));
}

} // namespace
} // namespace shop

int main(int argc, char** argv) try {
    shop::Sale sale;
    shop::CommandLine line{"Sells one product through three instances, and kills one of them."};
    line.number("units", sale.units, 1, 10'000'000, "the stock at the start");
    line.number("buyers", sale.buyers, 1, 300, "threads that buy");
    line.flag("near-cache", sale.near_cache, "pass --near-cache to the instances");
    line.flag("separate-caches", sale.separate_caches,
              "give each instance a MemoryCache in place of Redis, and see stale reads");
    if (line.parse({argv, static_cast<std::size_t>(argc)})) {
        shop::run(sale);
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << "flash_sale: " << error.what() << '\n';
    return EXIT_FAILURE;
}
