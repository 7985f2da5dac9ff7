#pragma once

// Sampled cells, each beside hand-written cache-aside on the same cache and database.

#include "service/site.hpp"
#include "support/arguments.hpp"
#include "support/comparison.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

namespace service::matrix {

/// The lone miss and write, which every full run has.
inline constexpr std::array lone_words{"miss,0%,redis_int,0ms", "miss,0%,redis_int,1ms",
                                       "get,100%,redis_int,0ms", "get,100%,redis_int,1ms",
                                       "get,100%,plain_string,1ms"};

struct Timing {
    Seconds round;
    std::size_t rounds;
};

/// Requests per second. A cell that failed has none of ours.
struct Result {
    Cell cell;
    double ours = 0;
    double theirs = 1;
    double theirs_with_extra_round_trip = 1; ///< Lone cells only.

    [[nodiscard]] double ratio() const {
        return ours / (cell.is_lone() ? theirs_with_extra_round_trip : theirs);
    }
};

inline Result measure(Servers& servers, const Cell& cell, std::uint64_t seed, Timing timing) {
    Site site{servers, cell, seed};
    std::vector<Client*> clients{&site.add_router(), &site.add_cache_aside()};
    if (cell.is_lone()) {
        clients.push_back(&site.add_cache_aside(true));
    }
    std::vector<bench::Round> turns;
    turns.reserve(clients.size());
    for (Client* client : clients) {
        turns.emplace_back([&, client] { return site.rate(*client, timing.round); });
    }
    // With many callers and slow calls, the last requests outlast a round by seconds.
    const std::vector<double> rates =
        bench::interleaved_medians(turns, timing.rounds, 8 * (timing.rounds + 1) * timing.round);
    return {cell, rates[0], rates[1], rates.back()};
}

inline void print(const Result& result) {
    std::cout << std::fixed << std::left << std::setw(84) << result.cell.label() << std::right
              << std::setprecision(0) << std::setw(11) << result.ours << std::setw(11)
              << result.theirs << std::setprecision(2) << std::setw(9)
              << result.ours / result.theirs;
    if (result.cell.is_lone()) {
        std::cout << std::setw(9) << result.ratio();
    }
    std::cout << '\n';
}

inline void report(std::vector<Result> results) {
    std::ranges::sort(results, {}, &Result::ratio);
    for (const bool lone : {true, false}) {
        std::vector<double> ratios;
        for (const Result& result : results) {
            if (result.cell.is_lone() != lone) {
                continue;
            }
            if (ratios.empty()) {
                std::cout << (lone
                                  ? "\nA lone write or miss on a remote cache. The second ratio is "
                                    "against cache-aside with one more round trip.\n"
                                  : "\nWorst first: ours and cache-aside's requests a second, and "
                                    "their ratio.\n");
            }
            print(result);
            ratios.push_back(result.ratio());
        }
        if (!ratios.empty()) {
            std::cout << std::ranges::count_if(ratios, [](double ratio) { return ratio < 0.8; })
                      << " of " << ratios.size() << " below 0.8, median " << bench::median(ratios)
                      << "\nratio " << (lone ? "matrix_lone " : "matrix ") << ratios.front()
                      << '\n';
        }
    }
}

/// Words of a label narrow the sample, and a whole label is one cell. Settings: `seed`, `cells`,
/// the `budget` in seconds after which no cell begins, `seconds` of each of `rounds`, and
/// `only=ours` or `only=theirs` to run one side of the first cell under a profiler.
inline void run(bench::Arguments arguments) {
    const auto seed = arguments.take("seed", bench::fresh_seed());
    const auto count = arguments.take<std::size_t>("cells", 60);
    const auto end = Clock::now() + Seconds{arguments.take("budget", 150.0)};
    const Timing timing{Seconds{arguments.take("seconds", 0.1)},
                        arguments.take<std::size_t>("rounds", 3)};
    const auto only = arguments.take<std::string>("only", "");
    const std::vector<std::string> labels = arguments.take_rest();

    std::vector<Cell> cells;
    Cell fixed;
    for (const std::string& label : labels) {
        Cell{label}.is_complete() ? void(cells.emplace_back(label)) : fixed.set(label);
    }
    if (cells.empty()) {
        for (std::size_t i = 0; labels.empty() && i < lone_words.size(); ++i) {
            cells.emplace_back("put,callback,postgres,100B,1c,uniform").set(lone_words[i]);
        }
        CellSampler sampler{fixed, seed};
        std::generate_n(std::back_inserter(cells), count, [&] { return sampler.next(); });
    }
    std::cout << "\nmatrix: seed=" << seed << ", median of " << timing.rounds << '\n' << std::flush;

    Servers servers;
    if (!only.empty()) {
        Site site{servers, cells.at(0), seed};
        Client& client = only == "ours" ? site.add_router() : site.add_cache_aside();
        for (std::size_t round = 0; round < timing.rounds; ++round) {
            std::cout << site.rate(client, timing.round) << " requests a second\n";
        }
        return;
    }
    std::vector<Result> results;
    std::size_t failures = 0;
    for (std::size_t i = 0; i < cells.size() && Clock::now() < end; ++i) {
        std::cerr << "cell " << i + 1 << " of " << cells.size() << ": " << cells[i].label() << '\n';
        try {
            results.push_back(measure(servers, cells[i], seed, timing));
        } catch (const std::exception& error) {
            std::cout << cells[i].label() << " failed: " << error.what() << '\n';
            results.push_back({cells[i]});
            ++failures;
        }
    }
    report(std::move(results));
    if (failures > 0) {
        throw std::runtime_error{std::to_string(failures) + " cells failed"};
    }
}

} // namespace service::matrix
