#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <atomic>
#include <random>
#include <sstream>
#include <thread>

namespace recorder_test {

using namespace serial_router::testing;

History parse(const std::string& text) {
    std::istringstream journal{text};
    History history;
    read_journal(journal, history);
    return history;
}

void record_every_outcome(HistoryRecorder& recorder) {
    recorder.begin_write(1, -5).acknowledged();
    auto update = recorder.begin_update(1);
    update.attempted(4, 3);
    update.attempted(-5, std::nullopt);
    update.acknowledged();
    recorder.begin_read(1).returned(std::nullopt);
    recorder.begin_write(1, 6).refused();
    [[maybe_unused]] const auto unfinished_read = recorder.begin_read(1);
    [[maybe_unused]] const auto update_that_never_ran = recorder.begin_update(1);
    [[maybe_unused]] const auto unfinished_write = recorder.begin_write(1, 7);
}

std::string journal_of_every_outcome() {
    std::ostringstream journal;
    HistoryRecorder recorder{3, journal};
    record_every_outcome(recorder);
    CHECK_THROWS_AS(recorder.history(), std::logic_error);
    return journal.str();
}

TEST_CASE("memory and a journal record the same history") {
    HistoryRecorder recorder{3};
    record_every_outcome(recorder);
    for (const History& history : {recorder.history(), parse(journal_of_every_outcome())}) {
        REQUIRE(history.size() == 5);
        CHECK(describe(history[1]) == "process 3: update -5 -> no row");
        CHECK(history[1].outcome == Outcome::ok);
        CHECK(history[1].end <= history[2].start);
        CHECK(history[3].outcome == Outcome::refused);
        CHECK(history[4].outcome == Outcome::unknown);
        CHECK(check_history(history).ok());
    }
}

TEST_CASE("the journal of a process that was killed at any byte is still sound") {
    const std::string journal = journal_of_every_outcome();
    bool sound = true;
    for (std::size_t size = 0; size < journal.size(); ++size) {
        sound = sound && check_history(parse(journal.substr(0, size))).ok();
    }
    CHECK(sound);
}

TEST_CASE("a damaged journal is refused, or read as some history") {
    CHECK_THROWS_AS(parse("0 0 1 9 0 1 2 0 0 0 0\n"), std::invalid_argument);
    CHECK_THROWS_AS(parse("0 0 1 0 0 1 2 0 0 0\n"), std::invalid_argument);
    const std::string journal = journal_of_every_outcome();
    const std::string_view alphabet{"0129 -\nx"};
    std::mt19937 random{1};
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
        std::string damaged = journal;
        damaged[random() % damaged.size()] = alphabet[random() % alphabet.size()];
        try {
            static_cast<void>(check_history(parse(damaged)));
        } catch (const std::invalid_argument&) {
            ++refused;
        }
    }
    CHECK(refused > 0);
    CHECK(refused < 1000);
}

TEST_CASE("threads of two recorders leave one linearizable history") {
    std::atomic<std::int64_t> row = 0;
    std::array<std::stringstream, 2> journals;
    std::array recorders{HistoryRecorder{0, journals[0]}, HistoryRecorder{1, journals[1]}};
    // So the first journal makes no sense alone, in whatever order the threads run.
    recorders[1].begin_write(7, 0).acknowledged();
    {
        std::array<std::jthread, 4> threads;
        for (std::size_t i = 0; std::jthread & thread : threads) {
            thread = std::jthread([&row, &recorder = recorders.at(i++ % 2)] {
                for (int round = 0; round < 250; ++round) {
                    auto update = recorder.begin_update(7);
                    for (std::int64_t seen = row;;) {
                        update.attempted(seen, seen + 1);
                        if (row.compare_exchange_strong(seen, seen + 1)) {
                            break;
                        }
                    }
                    update.acknowledged();
                    auto read = recorder.begin_read(7);
                    read.returned(row.load());
                }
            });
        }
    }
    History history;
    read_journal(journals[0], history);
    CHECK_FALSE(check_history(history).ok());
    read_journal(journals[1], history);
    CHECK(history.size() == 2001);
    CHECK(check_history(history).ok());
}

} // namespace recorder_test
