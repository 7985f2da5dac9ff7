#include "outbox/fixture.hpp"
#include "support/proxy.hpp"

#include <future>
#include <vector>

namespace outbox_test {
namespace {

/// With these, only a notification wakes a relay that sleeps.
const sr::SqlOutboxOptions never_polling{
    .poll_interval = 1h, .redeliver_after = 1h, .retention = 24h};

/// A connection that counts the notifications of the outbox.
class Listener {
public:
    explicit Listener(const Shop& shop) { run("LISTEN " + shop.unused.name()); }

    int notifications() {
        run("NOTIFY fence; LISTEN fence");
        for (int count = 0;; ++count) {
            Owned<PGnotify> next;
            REQUIRE(eventually([&] {
                PQconsumeInput(connection_.get());
                next.reset(PQnotifies(connection_.get()));
                return next != nullptr;
            }));
            if (std::string_view{next->relname} == "fence") {
                return count;
            }
        }
    }

private:
    template <class T>
    using Owned = sr::detail::PostgresOwned<T>;

    void run(const std::string& sql) {
        const Owned<PGresult> result{PQexec(connection_.get(), sql.c_str())};
        REQUIRE(PQresultStatus(result.get()) == PGRES_COMMAND_OK);
    }

    Owned<PGconn> connection_{PQconnectdb(postgres_server().url().c_str())};
};

std::future<sr::DeleteBatch<long>> start_receive(Outbox& outbox) {
    return std::async(std::launch::async, [&] { return outbox.receive(8, 90s); });
}

bool ends_early(const std::future<sr::DeleteBatch<long>>& receive) {
    return receive.wait_for(1min) == std::future_status::ready;
}

} // namespace

TEST_CASE("PostgreSQL: a change wakes every relay that sleeps") {
    Shop shop{postgres};
    Outbox one = follow(shop.stock, "one", false, never_polling);
    Outbox other = follow(shop.stock, "other", false, never_polling);
    (void)one.receive(8, 0ms);
    (void)other.receive(8, 0ms);
    auto first = start_receive(one);
    auto second = start_receive(other);
    shop.by_hand("INSERT INTO stock VALUES (1, 0)");
    CHECK((ends_early(first) && ends_early(second)));
    CHECK(first.get().keys == std::vector{1L});
    CHECK(second.get().keys == std::vector{1L});
}

TEST_CASE("PostgreSQL: a relay does not sleep through a writer that will not notify") {
    Shop shop{postgres};
    Outbox outbox = follow(shop.stock);
    shop.stock.save(1, 0);
    REQUIRE(outbox.receive(8, 1min).keys.size() == 1);
    outbox.acknowledge();
    std::future<sr::DeleteBatch<long>> receive;
    shop.stock.transact([&](sr::SqlTransaction& silent) {
        silent.execute("INSERT INTO stock VALUES (2, 0)");
        receive = start_receive(outbox);
        CHECK(receive.wait_for(100ms) == std::future_status::timeout);
    });
    CHECK(ends_early(receive));
    CHECK(receive.get().keys == std::vector{2L});
}

TEST_CASE("PostgreSQL: writers notify only while a relay sleeps") {
    Shop shop{postgres};
    Outbox outbox = follow(shop.stock);
    REQUIRE(eventually([&] {
        (void)outbox.receive(8, 0ms);
        return shop.stock.query_one<int>(
                   "SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory'") == 2;
    }));
    Listener listener{shop};
    shop.stock.save(1, 0);
    CHECK(listener.notifications() == 1);

    REQUIRE(outbox.receive(8, 1min).keys.size() == 1);
    CHECK(listener.notifications() == 1); // The relay's, to the other groups.
    shop.stock.save(2, 0);
    CHECK(listener.notifications() == 0);
}

TEST_CASE("PostgreSQL: a writer may commit in two phases where the server allows it") {
    const support::PostgresServer server{{.arguments = {"--max_prepared_transactions=1"}}};
    server.sql("CREATE TABLE stock (sku BIGINT PRIMARY KEY, units BIGINT)");
    Outbox outbox = follow<long>(sr::PostgresStore<long, long>{server.url(), stock_table, patient});
    (void)outbox.receive(8, 5ms);
    server.sql("BEGIN; INSERT INTO stock VALUES (1, 0); PREPARE TRANSACTION 'sale'");
    CHECK(drain_keys(outbox).empty());
    server.sql("COMMIT PREPARED 'sale'");
    CHECK(drain_keys(outbox) == Skus{1});
}

TEST_CASE("PostgreSQL: truncating gives everything") {
    Shop shop{postgres};
    Outbox outbox = follow(shop.stock);
    shop.by_hand("TRUNCATE stock");
    CHECK(drain(outbox).everything);
}

TEST_CASE("PostgreSQL: a writer's role and session do not matter") {
    Shop shop{postgres};
    Outbox outbox = follow(shop.stock);
    shop.by_hand("CREATE ROLE clerk; GRANT INSERT ON stock TO clerk");
    shop.by_hand("SET ROLE clerk; SET search_path = ''; CREATE TEMPORARY TABLE " +
                 shop.part("changes") + " (id INT); INSERT INTO public.stock VALUES (1, 0)");
    CHECK_THROWS_WITH(shop.by_hand("SET ROLE clerk; DELETE FROM " + shop.part("changes")),
                      ContainsSubstring("permission denied"));
    shop.by_hand("SET session_replication_role = replica; INSERT INTO stock VALUES (2, 0)");
    CHECK(drain_keys(outbox) == Skus{1, 2});

    auto visits = shop.create<std::string>("visits", "id TIMESTAMPTZ PRIMARY KEY");
    auto times = follow(visits);
    shop.by_hand("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German;"
                 "INSERT INTO visits VALUES (5, now())");
    const std::set<std::string> keys = drain_keys(times);
    REQUIRE(keys.size() == 1);
    CHECK(visits.load(*keys.begin()) == 5);
}

TEST_CASE("PostgreSQL: partitions are followed, and a key's column may be widened") {
    Shop shop{postgres};
    shop.by_hand("DROP TABLE stock; CREATE TABLE stock (sku INT, units INT) PARTITION BY "
                 "RANGE (units); CREATE TABLE low PARTITION OF stock FOR VALUES FROM (0) TO (9)");
    Outbox outbox = follow(shop.stock);
    shop.by_hand("CREATE TABLE high PARTITION OF stock DEFAULT; INSERT INTO high VALUES (1, 50)");
    CHECK(drain_keys(outbox) == Skus{1});
    shop.by_hand("ALTER TABLE stock ALTER sku TYPE BIGINT; UPDATE stock SET sku = 5e9, units = 0");
    CHECK(drain_keys(outbox) == Skus{1, 5'000'000'000});
}

TEST_CASE("PostgreSQL: a trigger that was seen disabled gives everything") {
    Shop shop{postgres};
    follow(shop.stock);
    shop.by_hand("ALTER TABLE stock DISABLE TRIGGER ALL");
    CHECK_THROWS_WITH(shop.unused.receive(8, 0ms), ContainsSubstring("disabled"));
    shop.by_hand("ALTER TABLE stock ENABLE TRIGGER ALL");
    CHECK(drain(shop.unused).everything);
}

TEST_CASE("a relay that loses its connection reconnects, and loses nothing") {
    Shop shop{GENERATE(postgres, mysql)};
    const support::SqlServer& server = shop.database == postgres
                                           ? static_cast<support::SqlServer&>(postgres_server())
                                           : mysql_server();
    support::Proxy link{server.port()};
    const std::string url = server.url(link.port());
    const Stock remote = shop.database == postgres
                             ? Stock{sr::PostgresStore<long, long>{url, stock_table, patient}}
                             : open_mysql(url, stock_table, patient);
    Outbox outbox = follow(remote, "stock", true, {.redeliver_after = 20ms, .retention = 24h});
    shop.stock.save(1, 0);
    REQUIRE(outbox.receive(8, 1min).keys.size() == 1);

    link.cut();
    CHECK_THROWS_AS(outbox.acknowledge(), sr::SqlError);
    shop.stock.save(2, 0);
    CHECK_THROWS_AS(outbox.receive(8, 0ms), sr::SqlError);
    link.heal();
    CHECK(drain_keys(outbox) == Skus{1, 2});
}

} // namespace outbox_test
