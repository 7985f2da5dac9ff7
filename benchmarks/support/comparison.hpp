#pragma once

#include "support/statistics.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

enum class Better : std::uint8_t { higher, lower };

/// Does one round of a contender's work and gives its figure, such as a rate or a latency.
using Round = std::function<double()>;

/// Runs the contenders in turn, so that a change in the machine's speed hits all alike, and gives
/// the median of each. A first round warms up and is dropped; who goes first rotates. Past
/// `patience`, it stops as soon as each has a figure.
inline std::vector<double>
interleaved_medians(const std::vector<Round>& contenders, std::size_t rounds,
                    std::chrono::duration<double> patience = std::chrono::hours{1}) {
    const auto end = std::chrono::steady_clock::now() + patience;
    std::vector<std::vector<double>> figures(contenders.size());
    for (std::size_t round = 0; round <= rounds; ++round) {
        if (round > 1 && std::chrono::steady_clock::now() > end) {
            break;
        }
        for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
            const std::size_t contender = (round + turn) % contenders.size();
            const double figure = contenders[contender]();
            if (round > 0) {
                figures[contender].push_back(figure);
            }
        }
    }
    std::vector<double> medians(figures.size());
    std::transform(figures.begin(), figures.end(), medians.begin(), median);
    return medians;
}

/// One benchmark's table: a row for each case, a column for each contender. The first contender is
/// ours. A row's ratio compares it with the best of the others, and larger is always better.
class Comparison {
public:
    struct Setup {
        std::string name;
        std::string unit;
        std::vector<std::string> contenders;
        Better better = Better::higher;
        std::size_t rounds = 7;
    };

    explicit Comparison(Setup setup) : setup_{std::move(setup)} {
        std::cout << '\n'
                  << setup_.name << ": " << setup_.unit << ", median of " << setup_.rounds << '\n';
        print_row("case", setup_.contenders, "ratio");
    }

    /// Measures one case and prints its row. Give a `Round` for each contender, in order.
    void run_case(const std::string& label, const std::vector<Round>& contenders) {
        add_case(label, interleaved_medians(contenders, setup_.rounds));
    }

    /// Prints a row of figures that the caller measured.
    void add_case(const std::string& label, const std::vector<double>& figures) {
        if (figures.size() != setup_.contenders.size() || figures.size() < 2) {
            throw std::invalid_argument{label + ": needs our figure and one for each baseline"};
        }
        const auto [lowest, highest] = std::minmax_element(figures.begin() + 1, figures.end());
        ratios_.push_back(setup_.better == Better::higher ? figures.front() / *highest
                                                          : *lowest / figures.front());
        print_row(label, figures, ratios_.back());
    }

    /// Prints the closing line, `ratio NAME X`, with the worst case's ratio.
    void finish() const {
        const double worst = percentile(ratios_, 0);
        std::cout << "ratio " << setup_.name << ' ' << worst << '\n' << std::flush;
    }

private:
    template <class Cell, class Ratio>
    void print_row(const std::string& label, const std::vector<Cell>& cells,
                   const Ratio& ratio) const {
        constexpr int label_width = 44;
        constexpr int cell_width = 12;
        std::cout << std::fixed << std::setprecision(2) << std::left << std::setw(label_width)
                  << label << std::right;
        for (std::size_t column = 0; column < cells.size(); ++column) {
            const auto heading_width = static_cast<int>(setup_.contenders[column].size());
            std::cout << "  " << std::setw(std::max(cell_width, heading_width)) << cells[column];
        }
        std::cout << std::setw(cell_width) << ratio << '\n' << std::flush;
    }

    Setup setup_;
    std::vector<double> ratios_;
};

} // namespace bench
