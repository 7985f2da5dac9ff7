#include "support/rig.hpp"

#include <atomic>

namespace rig {

namespace {

/// Only the members that most users write: no batches, groups or transactions.
struct BasicStore {
    using value_type = int;
    static constexpr bool thread_safe = true;

    Row load(const long& key) { return rows.load(key); }
    void save(const long& key, const int& value) { rows.save(key, value); }
    void erase(const long& key) { rows.erase(key); }

    Store rows;
};

using BasicRouter = sr::SerialRouter<long, BasicStore, Memory>;

/// Not thread-safe, not movable, and tied to its thread, as many database connections are.
class Connection {
public:
    using value_type = int;

    Connection(Store rows, std::atomic<int>& open) : rows_(std::move(rows)), open_(&open) {
        ++open;
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { *open_ -= std::this_thread::get_id() == thread_ ? 1 : 0; }

    Row load(const long& key) { return rows().load(key); }
    void modify(const long& key, const sr::Modifier<int>& change) { rows().modify(key, change); }

private:
    Store& rows() {
        return std::this_thread::get_id() == thread_ ? rows_
                                                     : throw std::logic_error("wrong thread");
    }

    Store rows_;
    std::atomic<int>* open_;
    std::thread::id thread_ = std::this_thread::get_id();
};

} // namespace

TEST_CASE("a store with no group commit gets a group's writes one by one", "[adapters]") {
    Store rows;
    BasicRouter router(BasicStore{rows}, Memory{}, timeless());
    const auto hold = rows.hold_before(Op::write);
    (void)router.async_put(1, 10, later);
    hold.wait();
    auto refused = router.async_put(1, 0, later);
    auto update = router.async_update(1, &decrement, later);
    (void)router.async_erase(1, later);
    auto absent = router.async_update(1, &decrement, later);
    REQUIRE(eventually([&] { return router.stats().pending == 5; }));
    rows.set_constraint(
        [](long, int value) { return value != 0 ? true : throw sr::Rejected("zero"); });
    hold.release();
    CHECK_THROWS_AS(refused.get(), sr::Rejected);
    CHECK(update.get().value == 9);
    CHECK_THROWS_AS(absent.get(), std::bad_optional_access);
    CHECK(rows.writes() == std::vector<Store::Write>{{1, 10}, {1, 9}, {1, std::nullopt}});
    CHECK(router.stats().write_groups == 2);
    CHECK(router.stats().writes_in_doubt == 0);
}

TEST_CASE("a slow group winds up, so that its finished writes are acknowledged", "[adapters]") {
    Store rows;
    BasicRouter router(BasicStore{rows}, Memory{},
                       timeless([](sr::Options& o) { o.read_wait = 1ms; }));
    const auto hold = rows.hold_before(Op::write);
    std::vector<std::future<sr::WriteResult<void>>> writes;
    writes.push_back(router.async_put(1, 0, later));
    hold.wait();
    for (int value = 1; value <= 200; ++value) {
        writes.push_back(router.async_put(1, value, later));
    }
    REQUIRE(eventually([&] { return router.stats().pending == 201; }));
    const auto slow = rows.delay(Op::write, 50ms);
    hold.release();
    writes[1].get();
    CHECK(rows.writes().size() < 100);
    slow.release();
    writes.back().get();
    CHECK(rows.writes().size() == 201);
}

TEST_CASE("an exception from write's function leaves a plain store in doubt, unless Rejected",
          "[adapters]") {
    const Store rows{{1, 10}};
    BasicRouter router(BasicStore{rows}, Memory{}, timeless());
    CHECK_THROWS_AS(router.write(1, [](BasicStore&) { throw sr::Rejected("no"); }), sr::Rejected);
    CHECK(router.stats().writes_in_doubt == 0);
    CHECK(router.get(1) == 10);
    const auto half_done = [](BasicStore& store) {
        store.save(1, 9);
        throw std::range_error("lost the connection");
    };
    CHECK_THROWS_AS(router.write(1, half_done), std::range_error);
    CHECK(router.stats().writes_in_doubt == 1);
    CHECK(router.get(1) == 9);
}

TEST_CASE("per_worker gives each thread its own adapter, and survives a failed factory",
          "[adapters]") {
    Store rows{{1, 10}};
    std::atomic<int> open{0};
    bool reachable = false;
    const auto connect = [&] {
        return std::exchange(reachable, true) ? Connection(rows, open)
                                              : throw std::range_error("down");
    };
    {
        sr::SerialRouter<long, Connection, Plain> router(
            sr::per_worker(connect), sr::per_worker([cache = Plain{}] { return cache; }),
            timeless());
        CHECK_THROWS_AS(router.put(1, 0), std::range_error);
        CHECK(router.stats().writes_in_doubt == 0);

        const auto hold = rows.hold_before(Op::load, {.times = 3});
        auto read = router.async_get_many({1, 2, 3}, later);
        hold.wait(3);
        CHECK(open >= 3);
        hold.release();
        CHECK(read.get()[0] == 10);

        // With only `modify`, it serves for every kind of write.
        CHECK(router.update(1, &decrement).value == 9);
        CHECK_THROWS_AS(router.update(2, &decrement), std::bad_optional_access);
        router.put(2, 20);
        router.erase(1);
        CHECK(router.get_many({1, 2}) == std::vector<Row>{std::nullopt, 20});
        CHECK(router.stats().writes_in_doubt == 0);
    }
    CHECK(open == 0);
}

} // namespace rig
