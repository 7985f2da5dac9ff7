#include "support/rig.hpp"

#include <serial_router/audit.hpp>
#include <serial_router/relay.hpp>

#include <atomic>
#include <map>
#include <numeric>

namespace rig {

namespace {

/// A retry queue that several relays may share, and whose clock the test moves.
class TestQueue {
public:
    struct Broker {
        std::mutex mutex;
        std::multimap<std::chrono::milliseconds, long> due; ///< By delay.
        std::chrono::milliseconds elapsed{0};
        std::atomic<std::chrono::milliseconds> lag{0ms};
        std::atomic<bool> down{false};
        std::atomic<bool> truncated{false};

        std::size_t size() {
            const std::lock_guard lock(mutex);
            return due.size();
        }
    };

    explicit TestQueue(Broker& broker) : broker_(&broker) {}

    void push(std::span<const long> keys, std::chrono::milliseconds delay) {
        const auto lock = reach();
        for (const long key : keys) {
            broker_->due.emplace(delay, key);
        }
    }

    sr::DeleteBatch<long> receive(std::size_t most, std::chrono::milliseconds wait) {
        std::this_thread::sleep_for(std::min(wait, 1ms));
        const auto lock = reach();
        batch_ = {.everything = broker_->truncated, .lag = broker_->lag};
        for (const auto& [delay, key] : broker_->due) {
            if (delay <= broker_->elapsed && batch_.keys.size() < most) {
                batch_.keys.push_back(key);
            }
        }
        return batch_;
    }

    void acknowledge() {
        const auto lock = reach();
        broker_->truncated = broker_->truncated && !batch_.everything;
        for (const long key : batch_.keys) {
            broker_->due.erase(std::ranges::find_if(
                broker_->due, [&](const auto& item) { return item.second == key; }));
        }
    }

private:
    [[nodiscard]] std::unique_lock<std::mutex> reach() const {
        return broker_->down ? throw std::runtime_error("no broker")
                             : std::unique_lock(broker_->mutex);
    }

    Broker* broker_;
    sr::DeleteBatch<long> batch_;
};

} // namespace

TEST_CASE("a relay refuses a batch size that it could not work with", "[relay]") {
    TestQueue::Broker broker;
    Rig<Shared> rig;
    for (const std::size_t size : {std::size_t{0}, static_cast<std::size_t>(-1)}) {
        CHECK_THROWS_WITH(sr::Relay(rig.router, TestQueue(broker), {.max_batch = size}),
                          ContainsSubstring("RelayOptions::max_batch"));
    }
}

TEST_CASE("a failed delete outlives its router in the retry queue", "[relay]") {
    TestQueue::Broker broker;
    Rig<Shared> survivor;
    survivor.warm(1);
    {
        Shared link = survivor.cache.connect();
        link.cut();
        Rig<Shared>::Router doomed(survivor.store, link, timeless([](sr::Options& o) {
                                       o.on_cache_down = sr::OnCacheDown::write_anyway;
                                   }));
        const sr::Relay relay(doomed, TestQueue(broker));
        CHECK(doomed.put(1, 9).invalidation_pending);
    }
    CHECK(survivor.router.get(1) == 10);
    auto& router = survivor.router;
    TestQueue queue(broker);
    const sr::Relay relay{router, std::move(queue)};
    CHECK(survivor.router.get(1) == 9);
    CHECK(broker.size() == 0);
}

TEST_CASE("a second delete is queued with its delay, once the queue is back, and only once",
          "[relay]") {
    TestQueue::Broker broker;
    broker.down = true;
    Rig<Plain> rig(timeless([](sr::Options& o) { o.second_delete_after = 1h; }));
    {
        const sr::Relay relay(rig.router, TestQueue(broker));
        rig.router.put(1, 9);
        CHECK(rig.events.count(sr::EventKind::relay_error) > 0);
        broker.down = false;
        REQUIRE(eventually([&] { return broker.size() == 1; }));
        rig.cache.plant(1, {10});
        {
            const std::lock_guard lock(broker.mutex);
            CHECK(broker.due.begin()->first == 1h);
            broker.elapsed = 1h;
        }
        CHECK(eventually([&] { return broker.size() == 0; }));
    }
    CHECK(rig.router.get(1) == 9);
    CHECK(rig.router.stats().relayed_deletes == 1);
    CHECK(broker.size() == 0);
}

TEST_CASE("reads bypass the cache while a relay knows of a backlog", "[relay]") {
    TestQueue::Broker broker;
    Rig<Memory> rig(timeless([](sr::Options& o) { o.max_pending = 100; }));
    rig.warm(1);
    rig.store.plant(1, 9);
    broker.lag = 1min; // another relay has the deletes
    const sr::Relay relay(rig.router, TestQueue(broker));
    CHECK(rig.router.get(1) == 9);

    std::vector<long> keys(1000);
    std::iota(keys.begin(), keys.end(), 0);
    TestQueue(broker).push(keys, 0ms);
    REQUIRE(eventually([&] { return broker.size() == 0; }));
    CHECK_FALSE(rig.router.stats().cache_in_use);
    broker.lag = 0ms;
    CHECK(eventually([&] { return rig.router.stats().cache_in_use; }));
    rig.warm(1);

    rig.store.plant(1, 8);
    broker.truncated = true;
    REQUIRE(eventually([&] { return !broker.truncated; }));
    CHECK(rig.router.get(1) == 8);
}

TEMPLATE_TEST_CASE("an audit finds, repairs and counts a stale entry", "[audit]", Memory, Shared) {
    Rig<TestType> rig;
    const sr::Audit audit(rig.router, {.interval = 1ms, .grace = 4ms});
    REQUIRE(eventually([&] { return rig.router.get(1) == 10 && rig.router.stats().audited >= 3; }));
    CHECK(rig.router.stats().audit_mismatches == 0);
    rig.store.plant(1, 9);
    CHECK(eventually([&] { return rig.router.get(1) == 9; }));
    CHECK(eventually([&] { return rig.router.stats().audit_mismatches == 1; }));
    CHECK(rig.events.count(sr::EventKind::stale_entry) == 1);
}

TEST_CASE("a write between an audit's two readings is no alarm", "[audit]") {
    Rig<Memory> rig;
    rig.warm(1);
    const auto reading = rig.store.hold_before(Op::load);
    const sr::Audit audit(rig.router, {.interval = 1ms, .grace = 0ms});
    REQUIRE(eventually([&] { return rig.router.get(1) == 10 && reading.hits() > 0; }));
    rig.router.put(1, 9);
    reading.release();
    REQUIRE(eventually([&] { return rig.router.stats().audited > 0; }));
    CHECK(rig.router.stats().audit_mismatches == 0);
}

TEST_CASE("a delete that is still in flight when the relay ends is queued", "[relay]") {
    TestQueue::Broker broker;
    Rig<Shared> rig;
    const auto frozen = rig.cache.hold_before(Op::unmark);
    {
        const sr::Relay relay(rig.router, TestQueue(broker));
        CHECK(rig.router.begin_write(1).committed(1ms).invalidation_pending);
    }
    CHECK(broker.size() == 1);
}

TEST_CASE("a relayed delete is followed by a second delete", "[relay]") {
    TestQueue::Broker broker;
    TestQueue(broker).push(std::vector{1L}, 0ms);
    Rig<Plain> rig(timeless([](sr::Options& o) { o.second_delete_after = 5ms; }));
    const sr::Relay relay(rig.router, TestQueue(broker));
    CHECK(eventually([&] { return rig.cache.calls(Op::erase) >= 2; }));
}

TEST_CASE("a relay waits for a clear that outlasts the router's timeout", "[relay]") {
    TestQueue::Broker broker;
    Rig<Shared> rig(timeless([](sr::Options& o) { o.timeout = 1ms; }));
    const sr::Relay relay(rig.router, TestQueue(broker));
    rig.cache.delay(Op::erase, 30ms);
    broker.truncated = true;
    CHECK(eventually([&] { return !broker.truncated; }));
    CHECK(rig.cache.calls(Op::erase) == 1);
}

TEST_CASE("a handler may destroy an audit that is waiting for the router", "[audit]") {
    Rig<Memory> rig;
    std::optional<sr::Audit> audit(std::in_place, rig.router, sr::AuditOptions{.interval = 1ms});
    std::promise<void> destroyed;
    asio::post(rig.router.get_executor(), [&] {
        (void)eventually([&] { return rig.router.stats().pending == 1; });
        audit.reset();
        destroyed.set_value();
    });
    CHECK(destroyed.get_future().wait_for(patience) == std::future_status::ready);
}

} // namespace rig
