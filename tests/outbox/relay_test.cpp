// Routers, relays and processes that are killed.

#include "outbox/routers.hpp"
#include "support/process.hpp"

#include <csignal>
#include <filesystem>
#include <iostream>
#include <thread>

namespace outbox_test {
namespace {

using Memory = sr::MemoryCache<long, long>;
using MemoryRouter = sr::SerialRouter<long, Stock, Memory>;

constexpr long skus = 50;
const sr::RelayOptions never_behind{.max_lag = 1h};

/// A shop on PostgreSQL whose skus are all cached in Redis, with no units.
struct CachedShop : Shop {
    CachedShop() : Shop(postgres) {
        fill(skus);
        follow(stock);
        REQUIRE(eventually([&] { return hits_all(witness, skus, 0); }));
    }

    /// Runs a hidden case in a process that cannot reach Redis, and kills it once it is ready.
    void run_and_kill(const std::string& hidden_case) const {
        const support::Port closed;
        support::Process child{
            {.program = std::filesystem::read_symlink("/proc/self/exe"),
             .arguments = {hidden_case},
             .environment = {"STORE_URL=" + postgres_server().url(),
                             "CACHE_URL=" + support::RedisServer::url(closed.number())}}};
        child.wait_for_output("ready to be killed");
        child.stop(SIGKILL);
    }

    support::RedisServer redis;
    /// Has no relay, so it shows what Redis holds.
    RedisRouter witness{stock, Redis{redis.url(), "stock"}, timeless()};
};

struct Victim {
    static void await_death() {
        std::cout << "ready to be killed\n" << std::flush;
        std::this_thread::sleep_for(1h);
    }

    static std::string setting(const char* name) { return support::environment_variable(name, ""); }

    Stock stock = sr::PostgresStore<long, long>{setting("STORE_URL"), stock_table, patient};
    RedisRouter router{stock, Redis{setting("CACHE_URL"), "stock"}, timeless()};
};

} // namespace

TEST_CASE_METHOD(Victim, "doomed writer", "[.]") {
    for (long sku = 1; sku <= skus; ++sku) {
        router.async_put(sku, 1, [](const std::exception_ptr&, sr::WriteResult<void>) {});
    }
    REQUIRE(eventually([&] { return stock.query_one<long>("SELECT MIN(units) FROM stock") == 1; }));
    await_death();
}

TEST_CASE_METHOD(Victim, "doomed relay", "[.]") {
    const sr::Relay relay{router,
                          Outbox{stock, "stock", {.redeliver_after = 50ms, .retention = 24h}}};
    await_death();
}

TEST_CASE("a change by hand becomes visible through every router") {
    Shop shop{EACH_DATABASE};
    shop.fill(skus);
    const support::RedisServer redis;
    const Stock& store = shop.stock;
    const std::string url = redis.url();

    RedisRouter router{store, Redis{url, "stock"}, timeless()};
    sr::SqlOutbox<long> outbox{store, "stock"};
    outbox.install();
    const sr::Relay relay{router, std::move(outbox)};

    RedisRouter peer{store, Redis{url, "stock"}, timeless()};
    RedisRouter renamed{store, Redis{url, "report"}, timeless()};
    MemoryRouter local{store, Memory{}, timeless()};
    MemoryRouter other_local{store, Memory{}, timeless()};
    const sr::Relay peer_relay{peer, Outbox{store, "stock"}};
    const sr::Relay renamed_relay{renamed, Outbox{store, "report"}};
    const sr::Relay local_relay{local, Outbox{store, "stock"}};
    const sr::Relay other_local_relay{other_local, Outbox{store, "stock"}};

    for (long units = 0; units < 4; ++units) {
        shop.by_hand("UPDATE stock SET units = " + std::to_string(units));
        REQUIRE(eventually([&] {
            return hits_all(router, skus, units) && hits_all(peer, skus, units) &&
                   hits_all(renamed, skus, units) && hits_all(local, skus, units) &&
                   hits_all(other_local, skus, units);
        }));
    }
    if (shop.database == postgres) {
        shop.by_hand("TRUNCATE stock");
        CHECK(eventually([&] { return !peer.get(1) && !renamed.get(1) && !local.get(1); }));
    }
    CHECK(eventually([&] { return shop.rows("changes") + shop.rows("batches") == 0; }));
}

TEST_CASE_METHOD(CachedShop, "a writer killed while Redis is down leaves no stale value") {
    support::Proxy link{redis.port()};
    RedisRouter router{stock, Redis{support::RedisServer::url(link.port()), "stock"}, timeless()};
    const sr::Relay relay{router, Outbox{stock, "stock", lasting}};

    SECTION("it is stopped, and comes back from a snapshot") {
        redis.cli({"SAVE"});
        redis.stop();
        run_and_kill("doomed writer");
        CHECK(reads_all(router, skus, 1));
        CHECK(rows("changes") + rows("batches") > 0);
        redis.start();
    }
    SECTION("it is out of reach, and keeps its entries") {
        link.cut();
        run_and_kill("doomed writer");
        CHECK(reads_all(router, skus, 1));
        CHECK(hits_all(witness, skus, 0));
        link.heal();
    }
    REQUIRE(eventually([&] {
        REQUIRE(reads_all(router, skus, 1));
        return rows("changes") + rows("batches") == 0;
    }));
    CHECK(reads_all(witness, skus, 1));
    CHECK(eventually([&] { return hits_all(router, skus, 1); }));
}

TEST_CASE_METHOD(CachedShop,
                 "a router that knows of a backlog bypasses the cache until it drains") {
    run_and_kill("doomed writer");
    by_hand("UPDATE " + part("changes") + " SET recorded_at = recorded_at - 60000");
    Outbox slow_peer{stock, "stock", lasting};
    REQUIRE(slow_peer.receive(1024, 1min).keys.size() >= skus);

    RedisRouter router{stock, Redis{redis.url(), "stock"}, timeless()};
    const sr::Relay relay{router, Outbox{stock, "stock", lasting}};
    CHECK(reads_all(router, skus, 1));
    CHECK_FALSE(router.stats().cache_in_use);
    CHECK(hits_all(witness, skus, 0));

    by_hand("UPDATE " + part("batches") + " SET claimed_until = 0");
    REQUIRE(eventually([&] { return router.stats().cache_in_use; }));
    CHECK(reads_all(witness, skus, 1));
    CHECK(eventually([&] { return hits_all(router, skus, 1); }));
}

TEST_CASE_METHOD(CachedShop, "a relay killed in the middle of a batch loses nothing") {
    by_hand("UPDATE stock SET units = 1");
    run_and_kill("doomed relay");
    REQUIRE(rows("changes") == 0);
    REQUIRE(rows("batches WHERE claimed_until > 0") == 1);
    CHECK(hits_all(witness, skus, 0));

    RedisRouter heir{stock, Redis{redis.url(), "stock"}, timeless()};
    const sr::Relay relay{heir, Outbox{stock, "stock", lasting}, never_behind};
    REQUIRE(eventually([&] { return rows("batches") == 0; }));
    CHECK(reads_all(witness, skus, 1));
}

} // namespace outbox_test
