#pragma once

#include <serial_router/testing/conformance.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstddef>
#include <set>
#include <span>
#include <string>

namespace conformance_test {

namespace sr = serial_router;
using namespace sr::testing;
using namespace std::chrono_literals;
using Row = std::optional<int>;

inline constexpr Samples<int, int> samples{.keys = {1, 2, 3, 4}, .values = {10, 20, 30}};

/// A bug, and the clause that must catch it.
template <class Bug>
struct Planted {
    Bug bug;
    std::string clause;
};

/// `check(bug, options)` must pass `Bug::none`, and every clause that it checks must catch a bug.
template <class Bug>
void require_every_clause_catches(const std::vector<Planted<Bug>>& planted, const auto& check) {
    const ConformanceReport sound = check(Bug::none, ConformanceOptions{.overlap = 10ms});
    INFO(sound.text());
    REQUIRE(sound.ok());

    std::set<std::string> tried{sound.checked.front(), sound.checked.back()}; // attach, detach
    for (const auto& [bug, clause] : planted) {
        INFO(clause);
        // These bugs take no lock, so a rival call ends the overlap by finishing.
        CHECK(check(bug, ConformanceOptions{.only = clause, .overlap = 1min}).breaks(clause));
        tried.insert(clause);
    }
    CHECK(tried == std::set<std::string>(sound.checked.begin(), sound.checked.end()));
}

} // namespace conformance_test
