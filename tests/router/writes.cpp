#include "support/rig.hpp"

namespace rig {

namespace {

using Written = std::future<sr::WriteResult<Row>>;

/// Queues `count` decrements of key 1 behind a write that sets it to `stock`, then lets them go.
template <class Cache>
std::vector<Written> decrement_in_one_go(Rig<Cache>& rig, int stock, std::size_t count) {
    const auto hold = rig.store.hold_before(Op::write);
    auto first = rig.router.async_put(1, stock, later);
    hold.wait();
    std::vector<Written> updates(count);
    std::ranges::generate(updates, [&] { return rig.router.async_update(1, &decrement, later); });
    rig.await_pending(count + 1);
    return updates;
}

} // namespace

TEMPLATE_TEST_CASE("each kind of write is seen by the next read", "[writes]", Memory, Plain,
                   Shared) {
    Rig<TestType> rig;
    rig.warm(1);
    CHECK_FALSE(rig.router.put(1, 5).invalidation_pending);
    CHECK(rig.router.get(1) == 5);
    CHECK(rig.router.update(1, &decrement).value == 4);
    CHECK(rig.router.get(1) == 4);
    rig.router.erase(1);
    CHECK(rig.router.get(1) == std::nullopt);
    const auto written = rig.router.write(1, [](Store::transaction_type& work) {
        work.save(1, 3);
        return std::make_unique<int>(42);
    });
    CHECK(*written.value == 42);
    CHECK(rig.router.get(1) == 3);
    CHECK(rig.router.update(1, [](Row) { return std::nullopt; }).value == std::nullopt);
    CHECK(rig.router.get(1) == std::nullopt);
}

TEST_CASE("queued writes share one mark and one transaction, and all reach the store", "[writes]") {
    Rig<Shared> rig;
    int stock = 100;
    for (Written& update : decrement_in_one_go(rig, stock, 100)) {
        REQUIRE(update.get().value == --stock);
    }
    CHECK(rig.store.batch_sizes(Op::write) == std::vector<std::size_t>{1, 100});
    CHECK(rig.store.writes().size() == 101);
    CHECK(rig.cache.calls(Op::mark) == 2);
    CHECK(rig.cache.calls(Op::unmark) == 1);
}

TEST_CASE("merge_writes stores only a group's last value", "[writes]") {
    Rig<Memory> rig(timeless([](sr::Options& o) { o.merge_writes = true; }));
    int stock = 100;
    for (Written& update : decrement_in_one_go(rig, stock, 60)) {
        REQUIRE(update.get().value == --stock);
    }
    CHECK(rig.store.writes() == std::vector<Store::Write>{{1, 100}, {1, 40}});
}

TEST_CASE("a rejected group is split until only the writes at fault fail", "[writes]") {
    Rig<Memory> rig;
    rig.store.set_constraint([](long, int stock) { return stock >= 0; });
    int stock = 37;
    for (Written& update : decrement_in_one_go(rig, stock, 50)) {
        if (stock > 0) {
            REQUIRE(update.get().value == --stock);
        } else {
            REQUIRE_THROWS_AS(update.get(), sr::testing::ConstraintViolation);
        }
    }
    CHECK(rig.store.writes().size() == 38);
    CHECK(rig.router.stats().writes_in_doubt == 0);
}

TEST_CASE("a group in doubt is never run again", "[writes]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_after(Op::write);
    (void)rig.router.async_put(1, 10, later);
    hold.wait();
    auto one = rig.router.async_update(1, &decrement, later);
    auto two = rig.router.async_update(1, &decrement, later);
    rig.await_pending(3);
    const auto late = rig.store.land_later(Op::write);
    hold.release();
    CHECK_THROWS_AS(one.get(), sr::testing::InjectedFailure);
    CHECK_THROWS_AS(two.get(), sr::testing::InjectedFailure);
    CHECK(rig.router.get(1) == 10);
    late.release();
    CHECK(rig.router.get(1) == 8);
    CHECK(rig.store.calls(Op::write) == 2);
    CHECK(rig.events.count(sr::EventKind::write_in_doubt) == 1);
}

TEMPLATE_TEST_CASE("caching resumes once a write in doubt has had mark_ttl", "[writes]", Memory,
                   Shared) {
    Rig<TestType> rig(timeless([](sr::Options& o) { o.mark_ttl = 30ms; }));
    auto guard = rig.router.begin_write(1);
    rig.store.plant(1, 9);
    guard = {};
    rig.await_idle();
    rig.warm(1);
    CHECK(rig.router.get(1) == 9);
    CHECK(rig.store.calls(Op::load) == 1);
}

TEST_CASE("an update that throws is refused alone", "[writes]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_before(Op::write);
    (void)rig.router.async_put(1, 10, later);
    hold.wait();
    auto before = rig.router.async_update(1, &decrement, later);
    auto bad =
        rig.router.async_update(1, [](Row) -> Row { throw std::range_error("sold out"); }, later);
    auto after = rig.router.async_update(1, &decrement, later);
    rig.await_pending(4);
    hold.release();
    CHECK(before.get().value == 9);
    CHECK_THROWS_AS(bad.get(), std::range_error);
    CHECK(after.get().value == 8);
    rig.await_idle();
}

TEST_CASE("a transaction whose function throws is not in doubt", "[writes]") {
    Rig<Memory> rig;
    const auto give_up = [](Store::transaction_type& work) {
        work.save(1, 0);
        throw std::range_error("no");
    };
    CHECK_THROWS_AS(rig.router.write(1, give_up), std::range_error);
    CHECK_THROWS_AS(rig.router.write({}, give_up), std::invalid_argument);
    rig.await_idle();
    CHECK(rig.router.get(1) == 10);
}

TEMPLATE_TEST_CASE("writes that name the same keys in any order do not deadlock", "[writes]",
                   Memory, Shared) {
    constexpr long id = 1;
    constexpr long old_email = 2;
    constexpr long new_email = 3;
    Rig<TestType> rig;
    rig.store.plant(old_email, 10);
    rig.router.get_many({id, old_email, new_email});
    const auto move_email = [=](Store::transaction_type& work) {
        const int user = work.load(id).value() + 1;
        work.save(id, user);
        work.erase(old_email);
        work.save(new_email, user);
    };
    std::vector<std::future<sr::WriteResult<void>>> writes;
    for (int i = 0; i < 50; ++i) {
        writes.push_back(rig.router.async_write({id, old_email, new_email}, move_email, later));
        writes.push_back(rig.router.async_write({new_email, id, old_email, id}, move_email, later));
    }
    CHECK(rig.router.get_many({id, old_email, new_email}) ==
          std::vector<Row>{110, std::nullopt, 110});
    std::ranges::for_each(writes, [](auto& write) { write.get(); });
}

TEST_CASE("a write that times out while queued never runs", "[writes]") {
    Rig<Memory> rig(timeless([](sr::Options& o) { o.workers = 1; }));
    const auto hold = rig.store.hold_before(Op::write);
    (void)rig.router.async_put(1, 9, later);
    hold.wait();
    CHECK(error_of([&] { rig.router.put(1, 8, 5ms); }) == sr::errc::timed_out); // behind its key
    CHECK(error_of([&] { rig.router.put(2, 8, 5ms); }) == sr::errc::timed_out); // behind the worker
    CHECK(error_of([&] { rig.router.put(3, 8, -1s); }) == sr::errc::timed_out);
    hold.release();
    rig.await_idle();
    CHECK(rig.store.writes() == std::vector<Store::Write>{{1, 9}});
}

TEST_CASE("a write that times out in the store has an unknown outcome, and finishes", "[writes]") {
    Rig<Shared> rig;
    rig.warm(1);
    const auto hold = rig.store.hold_before(Op::write);
    // A slow machine may pass the deadline before the write starts.
    auto error = make_error_code(sr::errc::timed_out);
    for (auto wait = 10ms; error == sr::errc::timed_out; wait *= 2) {
        error = error_of([&] { rig.router.put(1, 9, wait); });
    }
    CHECK(error == sr::errc::outcome_unknown);
    hold.release();
    CHECK(rig.router.get(1) == 9);
    CHECK(rig.cache.marks(1) == 0);
}

TEST_CASE("a blocking call outlasts its deadline while its function runs", "[writes]") {
    Rig<Memory> rig;
    const auto slow = [&](Row stock) {
        const auto timeouts = rig.router.stats().timed_out;
        (void)eventually([&] { return rig.router.stats().timed_out > timeouts; });
        return decrement(stock);
    };
    std::optional<sr::WriteResult<Row>> result;
    for (auto wait = 50ms; !result; wait *= 2) {
        const auto error = error_of([&] { result = rig.router.update(1, slow, wait); });
        REQUIRE((!error || error == sr::errc::timed_out));
    }
    CHECK(result->value == 9);
    CHECK_FALSE(result->invalidation_pending);
}

TEST_CASE("a second delete removes what a lagging replica put back", "[writes]") {
    Rig<Plain> rig(timeless([](sr::Options& o) { o.second_delete_after = 20ms; }));
    const auto mark = rig.cache.hold_after(Op::erase);
    (void)rig.router.async_put(1, 9, later);
    mark.wait();
    const auto unmark = rig.cache.hold_after(Op::erase);
    mark.release();
    unmark.wait();
    rig.cache.plant(1, {10});
    unmark.release();
    rig.await_idle();
    CHECK(rig.cache.calls(Op::erase) == 3);
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("the second delete is on by default only for a plain cache outside the process",
          "[writes]") {
    const sr::Options unset = timeless([](sr::Options& o) { o.second_delete_after.reset(); });
    Rig<Plain> plain(unset);
    plain.router.put(1, 9);
    CHECK(plain.router.close().undelivered.empty());
    CHECK(plain.cache.calls(Op::erase) == 3);

    Rig<Shared> shared(unset);
    shared.router.put(1, 9);
    CHECK(shared.router.stats().active_keys == 0);
}

} // namespace rig
