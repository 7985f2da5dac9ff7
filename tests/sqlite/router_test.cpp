#include "sql/database.hpp"
#include "support/temp_dir.hpp"

#include <serial_router/adapters/sqlite.hpp>
#include <serial_router/serial_router.hpp>

#include <stdexcept>

namespace sql_test {
namespace {

using Router = sr::SerialRouter<long, Stock, sr::MemoryCache<long, int>>;

struct RoutedFixture : Fixture {
    /// Queues updates of row 1 behind a write that is still open, so that they form one group.
    std::vector<std::future<void>> update_as_group(const std::vector<int>& changes) {
        std::vector<std::future<void>> outcomes;
        router.write(1, [&](sr::SqlTransaction&) {
            for (const int change : changes) {
                auto outcome = std::make_shared<std::promise<void>>();
                outcomes.push_back(outcome->get_future());
                router.async_update(1, add(change), [outcome](std::exception_ptr error, auto) {
                    error ? outcome->set_exception(error) : outcome->set_value();
                });
            }
        });
        return outcomes;
    }

    Router router{stock, sr::MemoryCache<long, int>{}, {.timeout = 2min, .mark_ttl = 10min}};
};

} // namespace

TEST_CASE_METHOD(RoutedFixture, "concurrent updates through a router are all kept, and seen") {
    in_parallel(8, [&](int writer) {
        for (int i = 0; i < 50; ++i) {
            const long sku = (writer + i) % 2;
            const int written = router.update(sku, add(1)).value.value();
            if (router.get(sku).value() < written) {
                throw std::logic_error{"a stale read"};
            }
        }
    });
    CHECK(stock.query<int>("SELECT units FROM stock") == std::vector{200, 200});
}

TEST_CASE_METHOD(RoutedFixture, "queued updates commit as one group") {
    for (std::future<void>& outcome : update_as_group(std::vector(100, 1))) {
        outcome.get();
    }
    CHECK(router.get(1) == 100);
    CHECK(router.stats().write_groups <= 2);
}

TEST_CASE_METHOD(RoutedFixture, "one bad write in a group fails alone") {
    auto outcomes = update_as_group({1, 1, -9, 1});
    CHECK(error_of([&] { outcomes[2].get(); }).kind() == Kind::constraint);
    for (const std::size_t good : {0U, 1U, 3U}) {
        outcomes[good].get();
    }
    CHECK(router.get(1) == 3);
    CHECK(router.stats().writes_in_doubt == 0);
}

TEST_CASE_METHOD(RoutedFixture, "a write to several keys is one transaction") {
    router.put(7, 2);
    router.put(8, 1);
    const auto buy_both = [&] {
        router.write({7, 8}, [](sr::SqlTransaction& transaction) {
            for (const long sku : {7, 8}) {
                if (transaction.execute(
                        "UPDATE stock SET units = units - 1 WHERE sku = ? AND units > 0", sku) ==
                    0) {
                    throw std::out_of_range{"sold out"};
                }
            }
        });
    };
    REQUIRE(router.get(7) == 2);
    buy_both();
    CHECK_THROWS_AS(buy_both(), std::out_of_range);
    CHECK(router.get(7) == 1);
    CHECK(router.get(8) == 0);
    CHECK(router.stats().writes_in_doubt == 0);
}

} // namespace sql_test
