#include "flash_sale/ledger.hpp"

#include <catch2/catch_test_macros.hpp>

namespace shop {
namespace {

TEST_CASE("The flash sale's ledger finds each kind of fault") {
    Ledger ledger{10};
    const Totals at_start = ledger.totals();
    ledger.sold(3, 7);
    ledger.unknown(2);
    ledger.read(10, at_start);
    CHECK(ledger.fault(7).empty());
    CHECK(ledger.fault(5).empty());
    CHECK(ledger.fault(8) == "the product was oversold");
    CHECK(ledger.fault(4) == "units were taken that nobody bought");

    ledger.read(8, ledger.totals());
    CHECK(ledger.fault(7) == "reads were stale");
    ledger.sold(2, 6);
    CHECK(ledger.fault(5) == "the product was oversold");
}

} // namespace
} // namespace shop
