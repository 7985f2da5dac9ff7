// Several relays on one outbox.

#include "outbox/fixture.hpp"

#include <atomic>
#include <future>
#include <optional>
#include <vector>

namespace outbox_test {

TEST_CASE("relays of one cache share the work, and each knows the other's lag") {
    Shop shop{EACH_DATABASE};
    Outbox one = follow(shop.stock);
    Outbox other = follow(shop.stock);
    shop.stock.save(1, 0);
    shop.stock.save(2, 0);
    shop.by_hand("UPDATE " + shop.part("changes") + " SET recorded_at = recorded_at - 3600000");

    CHECK(one.receive(1, 1min).keys == std::vector{1L});
    CHECK(other.receive(8, 1min).keys == std::vector{2L});
    other.acknowledge();
    const sr::DeleteBatch<long> nothing = other.receive(8, 0ms);
    CHECK(nothing.keys.empty());
    CHECK((nothing.lag >= 1h && nothing.lag < 2h));
    one.acknowledge();
    CHECK(other.receive(8, 0ms).lag == 0ms);
}

TEST_CASE("the batch of a relay that hangs or dies is taken over") {
    Shop shop{EACH_DATABASE};
    Outbox heir = follow(shop.stock);
    Outbox hung = follow(shop.stock, "stock", false, {.redeliver_after = 20ms, .retention = 24h});
    shop.fill(3);
    REQUIRE(hung.receive(8, 1min).keys.size() == 3);
    CHECK(drain_keys(heir) == skus_through(3));

    shop.stock.save(4, 0);
    REQUIRE(heir.receive(8, 1min).keys == std::vector{4L});
    hung.acknowledge(); // Late, and must remove nothing else.
    CHECK(shop.rows("batches") == 1);
}

TEST_CASE("each in-process cache and each named cache gets every delete") {
    Shop shop{EACH_DATABASE};
    std::vector<Outbox> outboxes;
    for (const auto& [name, in_process] : {std::pair{"stock", true}, std::pair{"stock", true},
                                           std::pair{"stock", false}, std::pair{"Stock", false}}) {
        outboxes.push_back(follow(shop.stock, name, in_process));
    }
    constexpr long writes = 200;
    std::atomic<bool> stop = false;
    std::vector<std::future<Skus>> relays;
    relays.reserve(outboxes.size());
    for (Outbox& outbox : outboxes) {
        relays.push_back(std::async(std::launch::async, [&] {
            Skus seen;
            for (bool last = false; !last; outbox.acknowledge()) {
                const bool written = stop;
                const sr::DeleteBatch<long> batch = outbox.receive(16, 5ms);
                seen.insert(batch.keys.begin(), batch.keys.end());
                last = written && batch.lag == 0ms;
            }
            return seen;
        }));
    }
    const auto write_from = [&](long first) {
        for (long sku = first; sku <= writes; sku += 2) {
            shop.stock.save(sku, 0);
        }
    };
    auto odd = std::async(std::launch::async, write_from, 1);
    CHECK_NOTHROW(write_from(2));
    CHECK_NOTHROW(odd.get());
    stop = true;
    for (std::future<Skus>& relay : relays) {
        CHECK(relay.get() == skus_through(writes));
    }

    outboxes.clear();
    CHECK(shop.rows("groups") == 2); // Those of the shared caches stay.
    CHECK(shop.rows("batches") == 0);
}

TEST_CASE("a shared cache's deletes wait while it has no relay") {
    Shop shop{EACH_DATABASE};
    follow(shop.stock, "away");
    Outbox present = follow(shop.stock);
    shop.fill(2);
    CHECK(drain_keys(present) == skus_through(2));
    Outbox back{shop.stock, "away", lasting};
    CHECK(drain_keys(back) == skus_through(2));
}

TEST_CASE("a group that is new, or was dropped as dead, gets everything") {
    Shop shop{EACH_DATABASE};
    Outbox alive = follow(shop.stock);
    Outbox stalled{shop.stock, "other", lasting};
    stalled.subscribe(GENERATE(true, false));
    CHECK(drain(stalled).everything);

    shop.stock.save(1, 0);
    CHECK(drain_keys(alive) == Skus{1});
    CHECK(shop.rows("batches") == 1);
    shop.by_hand("UPDATE " + shop.part("groups") + " SET expires_at = 0");
    follow(shop.stock); // Its heartbeat renews one group, and drops the other.
    CHECK(shop.rows("groups") == 1);
    CHECK(shop.rows("batches") == 0);

    CHECK(drain(stalled).everything);
    shop.stock.save(2, 0);
    CHECK(drain_keys(alive) == Skus{2});
    CHECK(drain_keys(stalled) == Skus{2});
}

} // namespace outbox_test
