#include "rivals/cache_aside.hpp"
#include "rivals/classic.hpp"
#include "rivals/double_delete.hpp"

#include <serial_router/testing/fake_cache.hpp>
#include <serial_router/testing/fake_store.hpp>
#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <catch2/catch_test_macros.hpp>

#include <future>

namespace rivals_test {

using namespace serial_router::testing;
using namespace std::chrono_literals;
using Store = FakeStore<int, int>;
using Cache = FakeCache<int, int>;

/// One key, whose calls are recorded.
struct Scene {
    Store store;
    Cache cache;
    HistoryRecorder recorder;

    void put(auto& design, int value) {
        auto call = recorder.begin_write(7, value);
        design.put(7, value);
        call.acknowledged();
    }

    void get(auto& design) {
        auto call = recorder.begin_read(7);
        call.returned(design.get(7));
    }

    /// A load of 10 is held until `writer` has written 9 and `meanwhile` has returned.
    void overtake_load(auto& reader, auto& writer, const std::function<void()>& meanwhile = [] {}) {
        put(writer, 10);
        std::future<void> slow_read;
        const Hold load = store.hold_after(Op::load);
        slow_read = std::async(std::launch::async, [&] { get(reader); });
        load.wait();
        put(writer, 9);
        meanwhile();
        load.release();
        slow_read.get();
    }

    /// The checker must show the two writes and the read of the older.
    void expect_stale_read(auto& reader) {
        get(reader);
        const HistoryReport report =
            check_history(recorder.history(), Consistency::fresh_after_acknowledgement);
        INFO(report.text());
        REQUIRE(report.piece.size() == 3);
        CHECK(describe(report.piece[1]) == "process 0: write 9");
        CHECK(describe(report.piece[2]) == "process 0: read 10");
    }
};

TEST_CASE_METHOD(Scene, "cache-aside is caught caching a load that a write overtook") {
    rivals::CacheAside<int, Store, Cache> design{store, cache};
    overtake_load(design, design);
    CHECK(check_history(recorder.history()).ok());
    expect_stale_read(design);
}

TEST_CASE_METHOD(Scene, "double delete is caught before its second delete") {
    rivals::DoubleDelete<int, Store, Cache> design{store, cache, {.delay = 1h}};
    overtake_load(design, design);
    expect_stale_read(design);
}

TEST_CASE_METHOD(Scene, "double delete is caught when a load outlasts its second delete") {
    rivals::DoubleDelete<int, Store, Cache> design{store, cache, {.delay = 1ms}};
    const Fault deletes = cache.delay(Op::erase, 0ms);
    overtake_load(design, design, [&] { deletes.wait(4); });
    expect_stale_read(design);
}

TEST_CASE_METHOD(Scene, "the classic design is caught on two instances") {
    const rivals::ClassicOptions options{.queues = 1, .poll_every = 1ms, .read_wait = 1h};
    rivals::Classic<int, Store, Cache> reader{store, cache, options};
    rivals::Classic<int, Store, Cache> writer{store, cache, options};
    overtake_load(reader, writer);
    expect_stale_read(reader);
}

TEST_CASE_METHOD(Scene, "the classic design is caught on one instance, when a reader gives up") {
    rivals::Classic<int, Store, Cache> design{store, cache, {.queues = 1, .read_wait = 0ms}};
    std::future<void> slow_read;
    put(design, 10);
    {
        // The queue is busy with another key, so the reader loads for itself.
        const Hold busy = store.hold_before(Op::write, {.key = 8});
        const Hold load = store.hold_after(Op::load);
        design.async_put(8, 0, [](const std::exception_ptr& /*error*/) {});
        slow_read = std::async(std::launch::async, [&] { get(design); });
        load.wait();
        busy.release();
        put(design, 9);
    }
    slow_read.get();
    expect_stale_read(design);
}

} // namespace rivals_test
