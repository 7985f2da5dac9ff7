#include "chaos/judge.hpp"

#include <serial_router/testing/history_recorder.hpp>

#include <catch2/catch_test_macros.hpp>

#include <map>
#include <sstream>
#include <string>

namespace chaos {
namespace {

namespace testing = serial_router::testing;

struct FinalRow {
    testing::HistoryValue stamp;
    Tally tally;
};

void count(const testing::Operation& operation, Tally& tally) {
    switch (operation.outcome) {
    case testing::Outcome::ok: ++(operation.writes() ? tally.acknowledged : tally.reads); break;
    case testing::Outcome::unknown: ++tally.unknown; break;
    case testing::Outcome::refused: ++tally.refused; break;
    }
}

} // namespace

Tally judge(Crew& crew, Consistency consistency) {
    crew.stop();
    const std::string stored = crew.rows_in_store();
    CHECK(crew.rows_through_new_router() == stored);

    testing::History history = crew.history();
    Tally whole;
    std::map<std::int64_t, FinalRow> rows;
    for (const testing::Operation& operation : history) {
        FinalRow& row = rows[operation.key];
        if (operation.process != 0) {
            count(operation, row.tally);
            count(operation, whole);
        }
    }
    std::istringstream lines{stored};
    for (std::int64_t key = 0, stamp = 0, total = 0; lines >> key >> stamp >> total;) {
        rows[key].stamp = stamp;
        rows[key].tally.counted = total;
    }

    testing::HistoryRecorder final_reads;
    for (const auto& [key, row] : rows) {
        final_reads.begin_read(key).returned(row.stamp);
        if (is_counter(key)) {
            INFO("counter " << key);
            CHECK(row.tally.counted >= row.tally.acknowledged);
            CHECK(row.tally.counted <= row.tally.acknowledged + row.tally.unknown);
            whole.counted += row.tally.counted;
        }
    }
    for (const testing::Operation& read : final_reads.history()) {
        history.push_back(read);
    }

    const testing::HistoryReport report = testing::check_history(history, consistency);
    INFO(report.text());
    CHECK(report.ok());
    return whole;
}

} // namespace chaos
