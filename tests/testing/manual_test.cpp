// The samples of docs/testing.md.

#include <serial_router/testing/fake_store.hpp>
#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <catch2/catch_test_macros.hpp>

#include <future>

namespace manual_test {

using namespace serial_router::testing;
using MyStore = FakeStore<int, int>;

TEST_CASE("the manual's held load") {
    FakeStore<int, int> store{{7, 10}};
    const Hold hold = store.hold_after(Op::load, {.key = 7});
    auto read = std::async(std::launch::async, [&] { return store.load(7); });
    hold.wait(); // The load has read 10, and has not returned.
    store.save(7, 9);
    hold.release();
    CHECK(read.get() == 10);
}

TEST_CASE("the manual's history") {
    MyStore service;
    HistoryRecorder recorder;

    auto write = recorder.begin_write(7, 10);
    service.save(7, 10);
    write.acknowledged();

    auto read = recorder.begin_read(7);
    read.returned(service.load(7));

    const HistoryReport report = check_history(recorder.history());
    INFO(report.text());
    CHECK(report.ok());
}

} // namespace manual_test
