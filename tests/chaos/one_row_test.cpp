#include "chaos/crew.hpp"
#include "chaos/judge.hpp"
#include "support/mariadb_server.hpp"
#include "support/postgres_server.hpp"

#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <string>

namespace chaos {
namespace {

/// The workers take one row after another, so that they race to create one many times. Each burst
/// of updates begins with the row, or its absence, in the cache.
template <class Server>
void update_one_row_together() {
    constexpr std::int64_t rows = 8;
    constexpr std::int64_t bursts_per_row = 2;
    constexpr std::int64_t burst = 40;

    const Server server;
    Crew crew{server, [&](const std::string& statements) { return server.sql(statements); },
              Workload{}, Catch::getSeed()};
    std::int64_t updates_each = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t counter = 2 * row;
        if (row % 4 == 1) {
            crew.insert(counter);
        }
        for (const Worker& worker : crew.workers) {
            worker.board->first_key = counter;
        }
        for (std::int64_t i = 0; i < bursts_per_row; ++i) {
            crew.await_hits();
            for (const Worker& worker : crew.workers) {
                worker.board->writes_allowed += burst;
            }
            updates_each += burst;
            crew.await_each("its updates answered", [&](const Board& board) {
                return board.writes() + board.failed_writes == updates_each;
            });
        }
    }
    crew.await_hits();

    const Tally tally = judge(crew, Consistency::linearizable);
    CHECK(crew.sum(&Board::failed_writes) == 0);
    CHECK(tally.counted == updates_each * std::ssize(crew.workers));
    CHECK(tally.reads == crew.sum(&Board::reads));
}

} // namespace

TEST_CASE("processes that update one PostgreSQL row lose nothing and read nothing stale",
          "[one_row]") {
    update_one_row_together<support::PostgresServer>();
}

TEST_CASE("processes that update one MariaDB row lose nothing and read nothing stale",
          "[one_row]") {
    update_one_row_together<support::MariaDbServer>();
}

} // namespace chaos
