#pragma once

#include "flash_sale/instance.hpp"
#include "http/site.hpp"
#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/statistics.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

struct Load {
    int connections = 256;
    int write_percent = 5;
    bool puts = false;
    int seconds = 2;
    std::size_t rounds = 7;
    /// The baseline's thread counts, with commas between.
    std::string threads = "8,16,32,64,128,256";
};

/// A running service, and what wrk saw of it.
struct Contender {
    Contender(std::string its_label, const std::vector<std::string>& arguments,
              const std::string& program)
        : label{std::move(its_label)}, instance{arguments, program} {}

    /// Gives requests a second. Throws if any request fails.
    double measure(const Load& load, const Site& site) {
        const std::string output = support::run(
            {.program = "wrk",
             .arguments = {"--threads=1", "--connections=" + std::to_string(load.connections),
                           "--duration=" + std::to_string(load.seconds), "--timeout=30",
                           std::string{"--script="} + WRK_SCRIPT,
                           "http://127.0.0.1:" + std::to_string(instance.port()), "--",
                           std::to_string(site.products()), std::to_string(load.write_percent),
                           std::to_string(fresh_seed() % 1'000'000'000),
                           load.puts ? "put" : "purchase"}});
        std::istringstream result{output.substr(output.rfind('\n') + 1)};
        std::string word;
        double rate = 0;
        long errors = 0;
        if (!(result >> word >> rate >> p99s.emplace_back() >> errors) || errors > 0) {
            throw std::runtime_error{label + " failed requests:\n" + output +
                                     instance.process().output()};
        }
        return rate;
    }

    std::string label;
    shop::Instance instance;
    std::vector<double> p99s;
};

/// The service against itself on blocking cache-aside, which has no outbox to keep.
inline void compare_throughput(const Site& site, const Load& load) {
    std::deque<Contender> contenders;
    for (const std::string flag : {"", "--no-outbox", "--near-cache"}) {
        const std::string name = "router" + std::to_string(contenders.size());
        std::vector<std::string> arguments = site.add_tenant(name);
        if (!flag.empty()) {
            arguments.push_back(flag);
        }
        contenders.emplace_back("SerialRouter " + flag, arguments, shop::service_program());
        site.stock(name);
        site.warm(contenders.back().instance);
    }
    const std::size_t ours = contenders.size();

    const std::vector<std::string> shared = site.add_tenant("aside");
    std::istringstream thread_counts{load.threads};
    for (std::string count; std::getline(thread_counts, count, ',');) {
        std::vector<std::string> arguments{"cache_aside", "--threads=" + count};
        arguments.insert(arguments.end(), shared.begin(), shared.end());
        contenders.emplace_back("cache-aside, " + count + " threads", arguments,
                                std::filesystem::read_symlink("/proc/self/exe"));
    }
    if (contenders.size() == ours) {
        throw std::invalid_argument{"--threads needs at least one count"};
    }
    site.stock("aside");
    site.warm(contenders.back().instance);

    std::vector<Round> rounds;
    rounds.reserve(contenders.size());
    for (Contender& contender : contenders) {
        rounds.emplace_back([&] { return contender.measure(load, site); });
    }
    const std::vector<double> rates = interleaved_medians(rounds, load.rounds);

    std::cout << std::fixed << std::setprecision(0);
    double best_baseline = 0;
    for (std::size_t i = 0; i < contenders.size(); ++i) {
        const std::vector<double>& p99s = contenders[i].p99s;
        std::cout << std::left << std::setw(30) << contenders[i].label << std::right << std::setw(8)
                  << rates[i] << " requests/s, p99 " << median({p99s.begin() + 1, p99s.end()})
                  << " ms\n";
        best_baseline = i < ours ? 0 : std::max(best_baseline, rates[i]);
    }
    Comparison table{{.name = "http_service",
                      .unit = "requests/s",
                      .contenders = {"SerialRouter", "best cache-aside"},
                      .rounds = load.rounds}};
    for (std::size_t i = 0; i < ours; ++i) {
        table.add_case(contenders[i].label, {rates[i], best_baseline});
    }
    table.finish();
}

} // namespace bench
