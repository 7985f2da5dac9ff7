#include "random_history.hpp"

#include <serial_router/testing/history_checker.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <array>

namespace history_test {

constexpr auto fresh = Consistency::fresh_after_acknowledgement;

Operation read(HistoryValue value, std::int64_t start, std::int64_t end) {
    return {.process = 1, .start = start, .end = end, .seen = value};
}

Operation write(HistoryValue value, std::int64_t start, std::int64_t end = Operation::never) {
    const Outcome outcome = end == Operation::never ? Outcome::unknown : Outcome::ok;
    return {0, OperationKind::write, outcome, 0, start, end, std::nullopt, value};
}

Operation update(HistoryValue from, HistoryValue to, std::int64_t start, std::int64_t end) {
    return {0, OperationKind::update, Outcome::ok, 2, start, end, from, to};
}

/// Tries every order of `left` that respects real time, and asks `accept` about each legal one.
bool any_order(const History& left, History& order, HistoryValue row, const auto& accept) {
    const auto is_due = [](const Operation& each) { return each.outcome == Outcome::ok; };
    if (std::ranges::none_of(left, is_due) && accept(order)) {
        return true;
    }
    for (std::size_t i = 0; i < left.size(); ++i) {
        const Operation& next = left[i];
        const auto precedes = [&](const Operation& each) {
            return is_due(each) && each.end < next.start;
        };
        if ((next.observes() && next.seen != row) || std::ranges::any_of(left, precedes)) {
            continue;
        }
        History rest = left;
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
        order.push_back(next);
        const bool found = any_order(rest, order, next.writes() ? next.written : row, accept);
        order.pop_back();
        if (found) {
            return true;
        }
    }
    return false;
}

bool linearizable_by_brute_force(const History& history) {
    History order;
    return any_order(history, order, {}, [](const History& /*order*/) { return true; });
}

/// Whether `read` gives the last write of `order` that was acknowledged before it, or a later one.
bool is_fresh(const Operation& read, const History& order) {
    for (std::size_t left = order.size(); left > 0; --left) {
        const Operation* write = &order[left - 1];
        const bool changes = !write->observes() || write->seen != write->written;
        if (changes && write->written == read.seen && write->start <= read.end) {
            return true;
        }
        if (write->outcome == Outcome::ok && write->end < read.start &&
            (changes || write->written != read.seen)) {
            return false;
        }
    }
    return !read.seen;
}

bool fresh_by_brute_force(History history) {
    const auto reads = std::ranges::partition(history, &Operation::writes);
    History order;
    return any_order({history.begin(), reads.begin()}, order, {}, [&](const History& writes) {
        return std::ranges::all_of(reads, [&](const auto& read) { return is_fresh(read, writes); });
    });
}

History small_history(std::mt19937_64& random, bool distinct) {
    History history = random_history({.operations = 2 + random() % 8,
                                      .concurrency = 1 + below(random, 5),
                                      .values = distinct ? 0 : 1 + below(random, 3),
                                      .read_percent = 20 + below(random, 40),
                                      .erase_percent = distinct ? 0 : 30,
                                      .unknown_per_mille = 200 * below(random, 3)},
                                     random);
    const auto any = [&]() -> Operation& { return history[random() % history.size()]; };
    for (std::int64_t damage = below(random, 4); damage > 0; --damage) {
        const HistoryValue value = any().written;
        any().seen = value;
    }
    return history;
}

TEST_CASE("the checker agrees with brute force on small histories") {
    std::mt19937_64 random{1};
    std::array<int, 3> tally{}; // By the number of properties that hold.
    for (int round = 0; round < 6000; ++round) {
        const bool distinct = round % 2 == 0;
        const History history = small_history(random, distinct);
        const HistoryReport report = check_history(history);
        const bool is_linearizable = linearizable_by_brute_force(history);
        const bool stays_fresh = fresh_by_brute_force(history);
        const bool freshness_is_exact = distinct || stays_fresh;
        if (report.verdict != (is_linearizable ? Verdict::holds : Verdict::violated) ||
            (!report.ok() && linearizable_by_brute_force(report.piece)) ||
            (freshness_is_exact && check_history(history, fresh).ok() != stays_fresh)) {
            FAIL("round " << round << ", " << is_linearizable << stays_fresh << '\n'
                          << timeline(history) << report.text());
        }
        ++tally.at((is_linearizable ? 1U : 0U) + (stays_fresh ? 1U : 0U));
    }
    CHECK(std::ranges::min(tally) > 0);
}

TEST_CASE("a stale read is shown with the two writes that prove it") {
    const History history{write(8, 0, 5),   read(8, 6, 7),    update(8, 10, 10, 20),
                          read(10, 21, 22), write(9, 30, 40), read(9, 35, 60),
                          read(10, 50, 55), write(7, 52)};
    CHECK(check_history(history, fresh).text() == "key 0 is not fresh after acknowledgement:\n"
                                                  "process 2: write 10  [--]          10 to 20\n"
                                                  "process 0: write 9       [--]      30 to 40\n"
                                                  "process 1: read 10           [--]  50 to 55\n");
}

TEST_CASE("reads that go back under an open write are fresh but not linearizable") {
    const History history{write(1, 0, 1), write(2, 2), read(2, 3, 4), read(1, 5, 6)};
    CHECK(check_history(history).piece == history);
    CHECK(check_history(history, fresh).ok());
}

TEST_CASE("a lost update breaks both properties") {
    const History history{write(5, 0, 1), update(5, 4, 2, 9), update(5, 3, 3, 8)};
    CHECK(check_history(history).piece == history);
    CHECK(check_history(history, fresh).piece == history);
}

TEST_CASE("a refused write explains no read, and an unknown one only later reads") {
    History history{write(1, 5), read(1, 100, 101)};
    CHECK(check_history(history).ok());
    history[0].outcome = Outcome::refused;
    CHECK(check_history(history).verdict == Verdict::violated);
    CHECK_FALSE(check_history(History{write(1, 5), read(1, 2, 3)}, fresh).ok());
}

TEST_CASE("an operation that ends before it starts is refused") {
    CHECK_THROWS_AS(check_history(History{read({}, 2, 1)}), std::invalid_argument);
}

TEST_CASE("a history that is too tangled is undecided") {
    std::mt19937_64 random{2};
    const History history = random_history(
        {.operations = 400, .concurrency = 400, .values = 6, .read_percent = 0}, random);
    CHECK(check_history(history).verdict == Verdict::undecided);
}

/// Checks a sound history, then finds one stale read that is planted in it.
void check_long_history(const Shape& shape) {
    std::mt19937_64 random{3};
    History history = random_history(shape, random);
    CHECK(check_history(history).ok());
    CHECK(check_history(history, fresh).ok());

    const auto middle = history.begin() + static_cast<std::ptrdiff_t>(history.size() / 2);
    const Operation old = *std::find_if(middle, history.end(), [](const Operation& each) {
        return each.written && each.outcome == Outcome::ok;
    });
    Operation stale = read(old.written, history.back().end, history.back().end);
    stale.key = old.key;
    history.push_back(stale);
    const HistoryReport report = check_history(history);
    INFO(report.text());
    CHECK(report.key == old.key);
    REQUIRE(report.piece.size() == 3);
    CHECK(report.piece.back() == stale);
}

constexpr std::array shapes{
    Shape{.concurrency = 64, .keys = 100, .erase_percent = 10, .unknown_per_mille = 10},
    Shape{.concurrency = 1000, .unknown_per_mille = 1},
    Shape{.concurrency = 64, .erase_percent = 10, .unknown_per_mille = 1},
};

TEST_CASE("a stale read is found in a long history") {
    Shape shape = GENERATE(from_range(shapes));
    shape.operations = 10'000;
    check_long_history(shape);
}

TEST_CASE("a stale read is found among a million operations", "[.million]") {
    Shape shape = GENERATE(from_range(shapes));
    shape.operations = 1'000'000;
    check_long_history(shape);
}

} // namespace history_test
