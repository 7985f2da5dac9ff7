#include "chaos/crew.hpp"
#include "chaos/faults.hpp"
#include "chaos/judge.hpp"
#include "chaos/schedule.hpp"
#include "support/postgres_server.hpp"
#include "support/process.hpp"

#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>

#include <charconv>
#include <cstdint>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace chaos {
namespace {

/// The two cases share the length that the environment asks for.
std::int64_t half_of(const char* variable) {
    const std::string text = support::environment_variable(variable, "0");
    const char* const last = text.data() + text.size();
    std::uint32_t number = 0;
    if (const auto [end, error] = std::from_chars(text.data(), last, number);
        error != std::errc{} || end != last) {
        throw std::invalid_argument{std::string{variable} + " must be a whole number"};
    }
    return (std::int64_t{number} + 1) / 2;
}

void run_under(const std::vector<Fault>& faults, Consistency consistency) {
    const std::int64_t least_operations = half_of("SERIAL_ROUTER_CHAOS_OPERATIONS");
    const std::int64_t least_faults = half_of("SERIAL_ROUTER_CHAOS_FAULTS");
    // A write that returns before its delete is confirmed relies on its mark.
    const bool keeps_marks = consistency == Consistency::linearizable;

    support::PostgresServer postgres;
    Crew crew{postgres,
              [&](const std::string& statements) { return postgres.sql(statements); },
              {.keys = 256, .mark_ttl = mark_ttl, .short_deadlines = keeps_marks},
              Catch::getSeed()};
    for (const Worker& worker : crew.workers) {
        worker.board->writes_allowed = std::numeric_limits<std::int64_t>::max();
    }
    crew.await_writes();
    crew.await_hits();

    Schedule schedule{crew, postgres, Catch::getSeed()};
    do {
        schedule.strike_with_each(faults);
    } while (schedule.struck() < least_faults || crew.operations() < least_operations);

    INFO(schedule.log());
    const Tally tally = judge(crew, consistency);
    const std::int64_t pending = crew.sum(&Board::invalidations_pending);
    std::cout << (keeps_marks ? "marks kept: " : "marks lost: ") << schedule.struck() << " faults, "
              << tally.reads << " reads (" << crew.sum(&Board::hits) << " hits), "
              << tally.acknowledged << " writes acknowledged (" << pending
              << " with invalidation pending), " << tally.refused << " refused, " << tally.unknown
              << " of unknown outcome\n";

    // The faults were felt, and the history holds the work.
    CHECK(tally.refused > 0);
    CHECK(tally.unknown > 0);
    CHECK(tally.counted > 0);
    CHECK(tally.reads > crew.sum(&Board::reads) / 2);
    CHECK((keeps_marks || pending == 0));
}

} // namespace

TEST_CASE("reads are linearizable while workers die and links fail", "[marks_kept]") {
    run_under(faults_that_keep_marks(), Consistency::linearizable);
}

TEST_CASE("reads are fresh after acknowledgement while Redis loses marks", "[marks_lost]") {
    run_under(faults_that_lose_marks(), Consistency::fresh_after_acknowledgement);
}

} // namespace chaos
