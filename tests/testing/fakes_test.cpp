#include <serial_router/cache.hpp>
#include <serial_router/testing/fake_cache.hpp>
#include <serial_router/testing/fake_shared_cache.hpp>
#include <serial_router/testing/fake_store.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <future>
#include <latch>

namespace fakes_test {

namespace sr = serial_router;
using namespace sr::testing;
using namespace std::chrono_literals;
using Store = FakeStore<int, int>;
using Shared = FakeSharedCache<int, int>;
using Row = std::optional<int>;

static_assert(sr::LoadsMany<Store, int> && sr::Saves<Store, int> && sr::Erases<Store, int>);
static_assert(sr::Modifies<Store, int> && sr::CommitsGroups<Store, int>);
static_assert(sr::Transacts<Store> && sr::KnowsRejections<Store>);
static_assert(sr::PlainCache<FakeCache<int, int>, int, int> && sr::SharedCache<Shared, int, int>);

TEST_CASE("a fault strikes before or after the effect, once") {
    Store store{{1, 10}};
    store.fail_before(Op::write);
    CHECK_THROWS_AS(store.save(1, 11), InjectedFailure);
    store.reject(Op::write);
    CHECK_THROWS_AS(store.erase(1), sr::Rejected);
    CHECK(store.peek(1) == 10);
    store.fail_after(Op::write);
    CHECK_THROWS_AS(store.save(1, 12), InjectedFailure);
    store.erase(1);
    CHECK(store.writes() == std::vector<Store::Write>{{1, 12}, {1, std::nullopt}});
    CHECK(store.calls(Op::write) == 4);
}

TEST_CASE("a fault can name a key, a count and an error") {
    Store store;
    const auto error = std::make_exception_ptr(std::domain_error("mine"));
    const Fault fault = store.fail_before(Op::load, {.key = 2, .times = 2, .error = error});
    CHECK_NOTHROW(store.load(1));
    CHECK_NOTHROW(store.save(2, 20));
    CHECK_THROWS_AS(store.load_many(std::array{1, 2, 3}), std::domain_error);
    CHECK_THROWS_AS(store.load(2), std::domain_error);
    CHECK(store.load(2) == 20);
    CHECK(fault.hits() == 2);
    CHECK(store.batch_sizes(Op::load) == std::vector<std::size_t>{1, 3, 1, 1});
    store.reset_counters();
    CHECK(store.calls() == 0);
}

TEST_CASE("a held load has read its row only if it is held after") {
    Store store{{1, 10}};
    std::future<Row> early;
    std::future<Row> late;
    {
        const Hold after = store.hold_after(Op::load);
        early = std::async(std::launch::async, [&] { return store.load(1); });
        after.wait();
        const Hold before = store.hold_before(Op::load);
        late = std::async(std::launch::async, [&] { return store.load(1); });
        before.wait();
        store.save(1, 9);
    }
    CHECK(early.get() == 10);
    CHECK(late.get() == 9);
    CHECK(store.peak_concurrency() == 3);
}

TEST_CASE("waiting for a fault that never strikes throws") {
    Store store;
    CHECK_THROWS_AS(store.fail_before(Op::load).wait(1, 0s), std::runtime_error);
}

TEST_CASE("a late commit lands on release, unless a row that it read has changed") {
    Store store{{1, 10}, {2, 20}};
    const Fault late = store.land_later(Op::write, {.times = 2});
    CHECK_THROWS_AS(store.save(1, 11), InjectedFailure);
    CHECK_THROWS_AS(store.modify(2, [](Row row) { return row.value_or(0) + 1; }), InjectedFailure);
    store.save(2, 30);
    CHECK(store.peek(1) == 10);
    late.release();
    CHECK(store.peek(1) == 11);
    CHECK(store.peek(2) == 30);
}

TEST_CASE("a constraint rolls back the whole transaction, and is a rejection") {
    Store store;
    store.set_constraint([](int /*key*/, int value) { return value >= 0; });
    const auto body = [](Store::transaction_type& work) {
        work.save(1, 1);
        work.save(2, -1);
    };
    CHECK_THROWS_AS(store.transact({}, body), ConstraintViolation);
    CHECK(store.writes().empty());
    CHECK(Store::is_rejection(std::make_exception_ptr(ConstraintViolation{})));
    CHECK_FALSE(Store::is_rejection(std::make_exception_ptr(InjectedFailure{})));
}

TEST_CASE("of two deadlocked transactions one is rejected") {
    Store store;
    std::latch both_locked{2};
    const auto commits = [&](int first, int second) {
        try {
            auto work = store.begin();
            work.load(first);
            both_locked.arrive_and_wait();
            work.save(second, first);
            store.commit(work);
            return true;
        } catch (const sr::Rejected&) {
            return false;
        }
    };
    auto other = std::async(std::launch::async, commits, 1, 2);
    const bool mine = commits(2, 1);
    CHECK(mine != other.get());
}

TEST_CASE("a plain cache's failed set can land after an erase") {
    FakeCache<int, int> cache;
    const Fault late = cache.land_later(Op::set);
    CHECK_THROWS_AS(cache.set(1, {10}, 1h), InjectedFailure);
    cache.erase(1);
    CHECK_FALSE(cache.get(1));
    late.release();
    CHECK(cache.get(1) == sr::Entry<int>{10});
    cache.advance(1h);
    CHECK_FALSE(cache.peek(1));
}

TEST_CASE("cutting one link leaves the others") {
    Shared server;
    Shared link = server.connect();
    server.plant(1, {10});
    Shared{link}.cut();
    CHECK_THROWS_AS(link.get_many(std::array{1}), InjectedFailure);
    CHECK(server.get_many(std::array{1}).front() == sr::Entry<int>{10});
    link.heal();
    CHECK(link.get_many(std::array{1}).front() == sr::Entry<int>{10});
    CHECK(server.calls() == 1);
}

TEST_CASE("of a restored snapshot only the marks count") {
    Shared cache;
    cache.plant(1, {10});
    cache.lease(std::array{sr::Claim<int>{2, {1, 1}}}, 1h);
    cache.mark(std::array{sr::Claim<int>{3, {1, 2}}}, 1h);
    const auto snapshot = cache.snapshot();
    cache.flush();
    CHECK(cache.marks(3) == 0);
    cache.restore(snapshot);
    CHECK_FALSE(cache.peek(1));
    CHECK_FALSE(cache.leased(2));
    CHECK(cache.marks(3) == 1);
}

} // namespace fakes_test
