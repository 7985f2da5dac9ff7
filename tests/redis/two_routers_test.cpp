#include "instance.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>
#include <thread>
#include <vector>

namespace redis_tests {

/// All of these keys have one hash.
struct Colliding {
    long id = 0;
    bool operator==(const Colliding&) const = default;
    friend std::size_t hash_value(const Colliding& /*key*/) { return 0; }
};
BOOST_DESCRIBE_STRUCT(Colliding, (), (id))

namespace {

/// The shared rows under colliding keys, with values in a second format.
struct WideStore {
    using value_type = long;
    static constexpr bool thread_safe = true;

    std::optional<long> load(const Colliding& key) { return rows.load(key.id); }
    void save(const Colliding& key, const long& stock) {
        rows.save(key.id, static_cast<int>(stock));
    }

    rig::Store rows;
};

using WideCache = sr::RedisCache<Colliding, long>;
using WideRouter = sr::SerialRouter<Colliding, WideStore, WideCache>;

} // namespace

TEST_CASE("a load that another router's write overtakes is never cached") {
    Service service;
    auto& [redis, rows, a, b] = service;
    const auto hold = a.store.hold_after(Op::load);
    auto held = a.start_get(1);
    hold.wait();
    b.router.put(1, 9);
    SECTION("with the cache as it is") {}
    SECTION("with the cache flushed") {
        redis.cli({"FLUSHALL"});
    }
    hold.release();
    CHECK(held.get() >= 9);
    a.await_idle();
    CHECK(b.router.get(1) == 9);
    CHECK(a.await_hit(1) == 9);
}

TEST_CASE("a read does not share a load that began before another router's write") {
    Service service;
    auto& [redis, rows, a, b] = service;
    const auto hold = a.store.hold_after(Op::load);
    auto first = a.start_get(1);
    hold.wait();
    b.router.put(1, 9);
    auto second = a.start_get(1);
    REQUIRE(eventually([&] { return a.router.stats().pending == 2; }));
    hold.release();
    CHECK(first.get() >= 9);
    CHECK(second.get() == 9);
}

TEST_CASE("an absent row is loaded once, and is visible as soon as its insert returns") {
    Service service;
    auto& [redis, rows, a, b] = service;
    const auto read_often = [&] {
        for (int read = 0; read < 100; ++read) {
            REQUIRE_FALSE(service.a.router.get(2));
        }
        CHECK(service.loads() == 1);
    };
    SECTION("inserted by its id") {
        read_often();
        b.router.put(2, 5);
    }
    SECTION("inserted while its load is held") {
        const auto hold = a.store.hold_after(Op::load);
        auto held = a.start_get(2);
        hold.wait();
        b.router.put(2, 5);
        hold.release();
        held.get();
    }
    SECTION("inserted with an id that the store generates") {
        read_often();
        auto guard = b.router.begin_write(std::vector<long>{});
        auto transaction = b.store.begin();
        transaction.save(2, 5);
        guard.add(2);
        b.store.commit(transaction);
        guard.committed();
    }
    CHECK(a.router.get(2) == 5);
    CHECK(a.await_hit(2) == 5);
}

TEST_CASE("writes that name the same keys in opposite orders reach all and do not deadlock") {
    Service service;
    auto& [redis, rows, a, b] = service;
    static constexpr long id = 1;
    static constexpr long email_x = 2;
    static constexpr long email_y = 3;
    rows.plant(email_x, 10);
    REQUIRE(a.await_hit(id) == 10);
    REQUIRE(a.await_hit(email_x) == 10);
    REQUIRE_FALSE(a.await_hit(email_y));

    const auto change_email = [](rig::Store::transaction_type& transaction) {
        const int user = transaction.load(id).value() + 1;
        transaction.save(id, user);
        transaction.erase(email_x);
        transaction.save(email_y, user);
    };
    const auto hold = a.store.hold_before(Op::write);
    auto forward = a.router.async_write({id, email_x, email_y}, change_email, rig::later);
    hold.wait();
    auto reverse = b.router.async_write({email_y, email_x, id}, change_email, rig::later);
    REQUIRE(eventually([&] { return service.redis.cli({"STRLEN", "sr:stock:3"}) == "50"; }));
    hold.release();
    forward.get();
    reverse.get();
    for (Instance* instance : {&a, &b}) {
        CHECK(instance->router.get_many({id, email_x, email_y}) ==
              std::vector<Row>{12, std::nullopt, 12});
    }
}

TEST_CASE("a guard's uncommitted data is never seen, and its outcome always is") {
    Service service;
    auto& [redis, rows, a, b] = service;
    REQUIRE(b.await_hit(1) == 10);
    auto guard = a.router.begin_write(1);
    {
        auto transaction = a.store.begin();
        transaction.save(1, 9);
        CHECK(b.router.get(1) == 10);
        SECTION("committed") {
            a.store.commit(transaction);
            CHECK(b.router.get(1) == 9);
            guard.committed();
            CHECK(b.await_hit(1) == 9);
        }
        SECTION("rolled back") {
            guard.rolled_back();
            CHECK(b.await_hit(1) == 10);
        }
        SECTION("timed out, and committed later") {
            const auto commit = a.store.land_later(Op::write);
            CHECK_THROWS(a.store.commit(transaction));
            guard = {};
            CHECK(b.router.get(1) == 10);
            b.await_idle();
            commit.release();
            CHECK(b.router.get(1) == 9);
        }
    }
    CHECK(a.router.get(1) == rows.peek(1));
}

TEST_CASE("invalidate_all reaches another router's entries and its loads in flight") {
    Service service;
    auto& [redis, rows, a, b] = service;
    REQUIRE(b.await_hit(1) == 10);
    const auto hold = b.store.hold_after(Op::load);
    auto held = b.start_get(2);
    hold.wait();
    rows.plant(1, 9);
    rows.plant(2, 5);
    CHECK_FALSE(a.router.invalidate_all().invalidation_pending);
    hold.release();
    held.get();
    CHECK(b.await_hit(1) == 9);
    CHECK(b.await_hit(2) == 5);
}

TEST_CASE("a second delete removes what was loaded from a lagging replica") {
    const RedisServer redis;
    rig::Store primary{{1, 10}};
    rig::Store replica{{1, 10}};
    const auto options = timeless([](sr::Options& set) { set.second_delete_after = 500ms; });
    Instance writer(primary, redis, options);
    Instance reader(replica, redis, options);
    writer.router.put(1, 9);
    // However slow the machine, the delete comes after the replica has caught up.
    writer.link.silence(Traffic::requests);
    CHECK(reader.await_hit(1) == 10);
    replica.plant(1, 9);
    CHECK(reader.router.get(1) == 10);
    writer.link.heal();
    CHECK(eventually([&] { return reader.router.get(1) == 9; }));
}

TEST_CASE("a reader's deadline fails no other reader of the same load") {
    Service service;
    auto& [redis, rows, a, b] = service;
    const auto hold = a.store.hold_after(Op::load);
    auto hasty = a.router.async_get(1, 10ms, rig::later);
    std::vector<std::future<Row>> patient;
    patient.push_back(a.start_get(1));
    hold.wait();
    while (patient.size() < 20) {
        patient.push_back((patient.size() % 2 == 0 ? a : b).start_get(1));
    }
    CHECK(rig::error_of(hasty) == sr::errc::timed_out);
    hold.release();
    for (auto& read : patient) {
        CHECK(read.get() == 10);
    }
    CHECK(service.loads() == 1);
}

TEST_CASE("a held write delays no other key, though all have one hash") {
    const RedisServer redis;
    rig::Store rows;
    WideRouter a(WideStore{rows}, WideCache(redis.url(), "stock"), timeless());
    WideRouter b(WideStore{rows}, WideCache(redis.url(), "stock"), timeless());
    const auto hold = rows.hold_before(Op::write, {.key = 0});
    auto held = std::async(std::launch::async, [&] { a.put({0}, 1); });
    hold.wait();
    long right = 0;
    for (long id = 1; id <= 100; ++id) {
        right += b.get({id}) ? 0 : 1;
        a.put({id}, id);
        right += a.get({id}) == id && b.get({id}) == id ? 1 : 0;
    }
    CHECK(right == 200);
    CHECK_FALSE(rig::is_ready(held));
    hold.release();
}

TEST_CASE("a stampede over two routers is one load, and a hot writer starves nobody") {
    const auto options = timeless([](sr::Options& set) { set.workers = 2; });
    Service service(options);
    auto& [redis, rows, a, b] = service;
    const auto read_all = [&] {
        std::vector<std::future<Row>> reads;
        reads.reserve(200);
        for (int reader = 0; reader < 200; ++reader) {
            reads.push_back((reader % 2 == 0 ? service.a : service.b).start_get(1));
        }
        Row oldest = std::numeric_limits<int>::max();
        for (auto& read : reads) {
            oldest = std::min(oldest, read.get());
        }
        return oldest;
    };
    a.store.delay(Op::load, 20ms);
    b.store.delay(Op::load, 20ms);
    CHECK(read_all() == 10);
    CHECK(service.loads() == 1);

    std::atomic<int> acknowledged = 10;
    const std::jthread writer([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            service.b.router.put(1, acknowledged + 1);
            ++acknowledged;
            std::this_thread::sleep_for(5ms);
        }
    });
    std::size_t rounds = 0;
    for (; rounds < 5 || acknowledged < 30; ++rounds) {
        const int floor = acknowledged;
        REQUIRE(read_all() >= floor);
    }
    CHECK(service.loads() < 40 * rounds);
    CHECK(a.store.peak_concurrency() <= options.workers);
    CHECK(b.store.peak_concurrency() <= options.workers);
}

TEST_CASE("routers with different formats miss each other's entries and share their writes") {
    const RedisServer redis;
    const rig::Store rows{{1, 10}};
    Instance a(rows, redis, timeless());
    WideRouter b(WideStore{rows}, WideCache(redis.url(), "stock"), timeless());
    const auto read_b = [&] {
        const auto row = b.get({1});
        REQUIRE(eventually([&] { return b.stats().active_keys == 0; }));
        return row;
    };
    for (std::uint64_t round = 1; round <= 3; ++round) {
        CHECK(a.await_hit(1) == 10);
        CHECK(read_b() == 10);
        CHECK(a.router.stats().unreadable_entries == round - 1);
        CHECK(b.stats().unreadable_entries == round);
    }
    a.router.put(1, 9);
    CHECK(redis.cli({"DBSIZE"}) == "0");
    CHECK(read_b() == 9);
    CHECK(a.await_hit(1) == 9);
    b.put({1}, 8);
    CHECK(a.await_hit(1) == 8);

    const auto counted = a.router.stats().unreadable_entries;
    redis.cli({"EVAL", "redis.call('SET', KEYS[1], redis.call('GET', KEYS[1]):sub(1, -2))", "1",
               "sr:stock:1"});
    CHECK(a.await_hit(1) == 8);
    CHECK(a.router.stats().unreadable_entries == counted + 1);
}

} // namespace redis_tests
