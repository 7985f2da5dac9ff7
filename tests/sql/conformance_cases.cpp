#include "sql/database.hpp"

#include <serial_router/testing/conformance.hpp>

namespace sql_test {

static_assert(sr::LoadsMany<Stock, long> && sr::Modifies<Stock, long> &&
              sr::CommitsGroups<Stock, long> && sr::Transacts<Stock> && sr::KnowsRejections<Stock>);

TEST_CASE_METHOD(Fixture, "the store keeps every clause of the Store contract") {
    const sr::testing::Samples<long, int> samples{.keys = {0, -1, 7, 1L << 40U},
                                                  .values = {0, 1, 2'000'000'000}};
    const auto report = sr::testing::check_store(
        stock, samples, {}, [](sr::SqlTransaction& transaction, long sku, int units) {
            transaction.execute("DELETE FROM stock WHERE sku = ?", sku);
            transaction.execute("INSERT INTO stock VALUES (?, ?)", sku, units);
        });
    INFO(report.text());
    CHECK(report.ok());
}

} // namespace sql_test
