#include "sql/database.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <numeric>
#include <stdexcept>

namespace sql_test {

TEST_CASE_METHOD(Fixture, "every write of a group reaches the database, in order") {
    stock.run_script("CREATE TABLE history (step INTEGER, units INTEGER);" +
                     database().history_trigger);
    stock.save(1, 0);
    const auto refuse = [](std::optional<int>) -> int { throw std::runtime_error{"refused"}; };
    Group updates{{add(3), add(0), refuse, add(-1), set_to(9)}};
    stock.commit_group(1, updates);
    Group puts{{set_to(5), set_to(4)}, false};
    stock.commit_group(1, puts);
    stock.save(1, 4);
    CHECK(stock.query<int>("SELECT units FROM history ORDER BY step") ==
          std::vector{3, 3, 2, 9, 5, 4, 4});
}

TEST_CASE_METHOD(Fixture, "a group of puts of any length is stored in order, or not at all") {
    stock.run_script("CREATE TABLE history (step INTEGER, units INTEGER);" +
                     database().history_trigger);
    std::vector<int> units(GENERATE(as<std::size_t>{}, 3, 16, 17, 40));
    std::iota(units.begin(), units.end(), 1);
    const auto put_all = [&] {
        std::vector<sr::Modifier<int>> writes(units.size());
        std::ranges::transform(units, writes.begin(), [](int one) { return set_to(one); });
        Group puts{writes, false};
        stock.commit_group(1, puts);
    };
    const auto history = [&] {
        return stock.query<int>("SELECT units FROM history ORDER BY step");
    };
    put_all();
    const std::vector updates(units.begin() + 1, units.end()); // The first put inserts.
    CHECK(history() == updates);

    units.back() = -1;
    CHECK(error_of(put_all).kind() == Kind::constraint);
    CHECK(history() == updates);
    CHECK(stock.load(1) == updates.back());
}

TEST_CASE_METHOD(Fixture, "a group of puts may hold an erase") {
    Group group{{set_to(1), set_to({}), set_to(3), set_to({})}, false};
    stock.commit_group(1, group);
    CHECK(stock.load(1) == std::nullopt);
}

TEST_CASE_METHOD(Fixture, "a group may erase and create its row again") {
    Group group{{set_to({}), add(1), add(1), set_to({}), set_to({}), add(5), add(1)}};
    stock.commit_group(1, group);
    CHECK(stock.load(1) == 6);
}

TEST_CASE_METHOD(Fixture, "an update sees what a trigger made of the write before it") {
    stock.save(1, 0);
    stock.run_script(database().capping_trigger);
    SECTION("and gives another result") {
        Group group{{add(150), add(-60), add(1)}};
        stock.commit_group(1, group);
        CHECK(stock.load(1) == 41);
    }
    SECTION("and would otherwise erase the row, or refuse") {
        const sr::Modifier<int> erase_if_high = [](std::optional<int> units) {
            return units > 100 ? std::nullopt : std::optional{1};
        };
        const sr::Modifier<int> refuse_if_high = [&](std::optional<int> units) {
            return erase_if_high(units).value();
        };
        Group group{{add(150), GENERATE(true, false) ? erase_if_high : refuse_if_high}};
        stock.commit_group(1, group);
        CHECK(stock.load(1) == 1);
    }
    SECTION("and would otherwise break a constraint") {
        Group group{{add(150), [](std::optional<int> units) { return 120 - units.value(); }}};
        stock.commit_group(1, group);
        CHECK(stock.load(1) == 20);
    }
}

TEST_CASE_METHOD(Fixture, "a write that breaks a constraint rolls back its whole group") {
    stock.save(1, 1);
    Group group{{add(1), add(-5), add(10)}};
    CHECK(error_of([&] { stock.commit_group(1, group); }).kind() == Kind::constraint);
    CHECK(error_of([&] { stock.save(1, -1); }).kind() == Kind::constraint);
    CHECK(error_of([&] { stock.modify(1, add(-2)); }).kind() == Kind::constraint);
    CHECK(stock.load(1) == 1);
}

TEST_CASE_METHOD(Fixture, "separate stores lose no update, also of rows that do not exist yet") {
    constexpr int writers = 4;
    constexpr int rows = 25;
    std::barrier together{writers};
    in_parallel(writers, [&](int writer) {
        try {
            Stock own = database().open(patient);
            for (long sku = 0; sku < rows; ++sku) {
                together.arrive_and_wait();
                Group group{std::vector(static_cast<std::size_t>(writer) + 1, add(1))};
                own.commit_group(sku, group);
            }
        } catch (...) {
            together.arrive_and_drop();
            throw;
        }
    });
    CHECK(stock.query<int>("SELECT units FROM stock") == std::vector(rows, 1 + 2 + 3 + 4));
}

TEST_CASE_METHOD(Fixture, "writers that keep creating and erasing one row all succeed") {
    std::atomic<int> created = 0;
    in_parallel(4, [&](int) {
        for (int i = 0; i < 50; ++i) {
            bool creates = false;
            stock.modify(1, [&](std::optional<int> row) {
                creates = !row;
                return creates ? std::optional{1} : std::nullopt;
            });
            created += creates ? 1 : 0;
            stock.save(2, i);
            stock.erase(2);
        }
    });
    CHECK(created == 100);
    CHECK(stock.query<long>("SELECT sku FROM stock").empty());
}

TEST_CASE_METHOD(Fixture, "a load does not wait behind writers") {
    stock.save(1, 10);
    std::future<void> writers;
    {
        const HeldRow held{stock, 1};
        writers = std::async(std::launch::async,
                             [&] { in_parallel(12, [&](int) { stock.modify(1, add(1)); }); });
        for (int i = 0; i < 50; ++i) {
            CHECK(stock.load(1) == 10);
        }
    }
    writers.get();
    CHECK(stock.load(1) == 23);
}

TEST_CASE_METHOD(Fixture, "a router's mark_ttl bounds the wait for a lock") {
    stock.save(1, 10);
    Stock attached = database().open(patient);
    attached.save(2, 0);
    attached.modify(2, add(1));
    attached.attach({.executor = {}, .mark_ttl = 2s, .cache_timeout = 1s, .report = {}});
    {
        const HeldRow held{stock, 1};
        const auto start = std::chrono::steady_clock::now();
        CHECK(error_of([&] { attached.save(1, 0); }).kind() == Kind::timed_out);
        CHECK(error_of([&] { attached.modify(1, add(5)); }).kind() == Kind::timed_out);
        CHECK(std::chrono::steady_clock::now() - start < patient.timeout);
    }
    CHECK(stock.load(1) == 11);
}

} // namespace sql_test
