#include "support/rig.hpp"

#include <serial_router/prometheus.hpp>

#include <array>
#include <string>
#include <tuple>

namespace rig {

TEST_CASE("a histogram's buckets end at powers of two", "[stats]") {
    sr::Histogram histogram;
    CHECK(histogram.quantile(0.5) == 0);
    for (const std::uint64_t value : {0U, 1U, 2U, 3U, 4U, 5U, 4'000'000'000U}) {
        histogram.add(value);
    }
    CHECK(std::vector(histogram.buckets.begin(), histogram.buckets.begin() + 5) ==
          std::vector<std::uint64_t>{2, 1, 2, 1, 0});
    CHECK(histogram.buckets.back() == 1);
    CHECK(histogram.sum == 4'000'000'015);
    CHECK(histogram.quantile(0) == 1);
    CHECK(histogram.quantile(0.5) == 4);
    CHECK(histogram.quantile(1) == sr::Histogram::limit(sr::Histogram::bucket_count - 1));
}

TEST_CASE("stats give the sizes of batches and groups", "[stats]") {
    Rig<Shared> rig;
    rig.router.get_many({1, 2, 3});
    rig.await_idle();
    sr::Stats stats = rig.router.stats();
    CHECK(stats.load_batch_size.buckets[2] == 1);
    CHECK(stats.loads == 3);
    CHECK(stats.cache_batch_size.sum == 9); // lookup, lease and fill
    CHECK(stats.cache_latency.count == 3);
    CHECK(stats.load_latency.count == 1);
    CHECK(stats.read_latency.count == 1);

    const auto hold = rig.store.hold_before(Op::write);
    (void)rig.router.async_put(1, 0, later);
    hold.wait();
    for (int value = 1; value <= 4; ++value) {
        (void)rig.router.async_put(1, value, later);
    }
    rig.await_pending(5);
    hold.release();
    rig.await_idle();
    stats = rig.router.stats();
    CHECK(stats.write_group_size.buckets[0] == 1);
    CHECK(stats.write_group_size.buckets[2] == 1);
    CHECK(stats.write_groups == 2);
    CHECK(stats.commit_latency.count == 2);
    CHECK(stats.write_latency.count == 5);
}

TEST_CASE("a read's latency covers its wait, and a refused call has none", "[stats]") {
    Rig<Shared> rig(timeless([](sr::Options& o) { o.max_pending = 1; }));
    const auto hold = rig.store.hold_before(Op::load);
    auto read = rig.router.async_get(1, later);
    hold.wait();
    const auto start = std::chrono::steady_clock::now();
    CHECK(error_of([&] { rig.router.get(2); }) == sr::errc::overloaded);
    const auto held = (std::chrono::steady_clock::now() - start) / 1us;
    hold.release();
    read.get();
    const sr::Stats stats = rig.router.stats();
    CHECK(stats.read_latency.count == 1);
    CHECK(stats.read_latency.sum >= static_cast<std::uint64_t>(held));
    CHECK(stats.read_latency.sum >= stats.load_latency.sum);
}

TEST_CASE("each kind of refusal is counted apart", "[stats]") {
    Rig<Shared> rig;
    CHECK_THROWS(rig.router.update(2, &decrement));
    rig.store.fail_before(Op::load, {.times = always});
    CHECK_THROWS(rig.router.get(1));
    rig.await_idle();
    const auto outage = rig.cache.cut();
    CHECK_THROWS(rig.router.put(1, 9));
    const sr::Stats stats = rig.router.stats();
    CHECK(stats.writes_rejected == 1);
    CHECK(stats.load_errors == 1);
    CHECK(stats.cache_unavailable == 1);
    CHECK(stats.writes == 0);
}

TEST_CASE("the backlog's age is that of its oldest delete, across retries and reads", "[stats]") {
    Rig<Shared> rig(
        timeless([](sr::Options& o) { o.on_cache_down = sr::OnCacheDown::write_anyway; }));
    const auto outage = rig.cache.cut();
    rig.router.put(1, 9);
    const auto owed_since = std::chrono::steady_clock::now();
    const auto errors = rig.router.stats().cache_errors;
    REQUIRE(eventually([&] { return rig.router.stats().cache_errors >= errors + 2; }));
    CHECK(rig.router.get(1) == 9);
    rig.router.put(2, 9);
    const auto owed_for = (std::chrono::steady_clock::now() - owed_since) / 1ms;
    CHECK(owed_for > 0);
    CHECK(rig.router.stats().backlog_age.count() >= owed_for);
    outage.release();
    rig.await_idle();
    CHECK(rig.router.stats().backlog_age == 0ms);
}

TEST_CASE("the hottest keys are named only if asked for, in-process hits included", "[stats]") {
    const auto hottest = [](std::size_t wanted) {
        Rig<Memory> rig(timeless([&](sr::Options& o) { o.hot_keys = wanted; }));
        for (long call = 0; call < 100'000; ++call) {
            rig.router.get(call % 4 == 3 ? 100 + (call % 800) : (call % 4) / 2);
        }
        return rig.router.stats().hot_keys;
    };
    CHECK(hottest(0).empty());
    const std::vector<sr::HotKey> keys = hottest(2);
    REQUIRE(keys.size() == 2);
    // About 390 samples, so these limits are over five standard deviations away.
    CHECK(keys[0].key == "0");
    CHECK((keys[0].share > 0.35 && keys[0].share < 0.65));
    CHECK(keys[1].key == "1");
}

TEST_CASE("a key that has cooled gives way", "[stats]") {
    sr::detail::HotKeys keys(1);
    for (long call = 0; call < 7'000'000; ++call) {
        keys.count(call < 4'000'000 ? 1L : 2L);
    }
    CHECK(keys.hottest().at(0).key == "2");
}

TEST_CASE("an event's line for a log has its cause, once", "[stats]") {
    const auto cause = std::make_exception_ptr(std::runtime_error("refused"));
    using sr::Event, sr::EventKind;
    CHECK(to_string(Event{EventKind::cache_up, "fine"}) == "cache_up: fine");
    CHECK(to_string(Event{EventKind::cache_error, "failed", cause}) ==
          "cache_error: failed: refused");
    CHECK(to_string(Event{EventKind::cache_error, "refused", cause}) == "cache_error: refused");
}

TEST_CASE("keys of each kind have a text", "[stats]") {
    using sr::detail::key_text;
    CHECK(key_text(std::tuple(-7, std::string("a"), true)) == "-7:a:1");
    CHECK(key_text(std::string(1000, 'x')).size() == 200);
    CHECK(key_text(1.5).starts_with('#'));
}

TEST_CASE("Prometheus text has each family once, and cumulative buckets in seconds", "[stats]") {
    std::array<sr::NamedStats, 2> routers{{{"a", {}}, {"b", {}}}};
    routers[1].stats.hits = 12'345'678'901;
    routers[1].stats.backlog_age = 1500ms;
    routers[1].stats.read_latency.add(100);
    routers[1].stats.read_latency.add(100'000'000);
    const std::string page = sr::prometheus_text(routers);
    CHECK_THAT(page, ContainsSubstring("# TYPE serial_router_hits_total counter\n"
                                       "serial_router_hits_total{router=\"a\"} 0\n"
                                       "serial_router_hits_total{router=\"b\"} 12345678901\n"));
    CHECK_THAT(page, ContainsSubstring("_backlog_age_seconds{router=\"b\"} 1.5\n"));
    CHECK_THAT(page, ContainsSubstring("_read_seconds_bucket{router=\"b\",le=\"6.4e-05\"} 0\n"));
    CHECK_THAT(page,
               ContainsSubstring("_read_seconds_bucket{router=\"b\",le=\"33.554432\"} 1\n"
                                 "serial_router_read_seconds_bucket{router=\"b\",le=\"+Inf\"} 2\n"
                                 "serial_router_read_seconds_sum{router=\"b\"} 100.0001\n"));
    routers[1].router = "a";
    CHECK_THROWS_WITH(sr::prometheus_text(routers), ContainsSubstring("two routers are named a"));
}

TEST_CASE("a key's text cannot leave its label", "[stats]") {
    sr::Stats stats;
    stats.hot_keys.push_back({"\"} 1\n\\%\xff", 0.5});
    CHECK_THAT(sr::prometheus_text(stats, "a"),
               ContainsSubstring("{router=\"a\",rank=\"1\",key=\"%22} 1%0A%5C%25%FF\"} 0.5\n"));
}

TEST_CASE("the manual's metrics sample", "[stats]") {
    Rig<Memory> rig;
    auto& router = rig.router;
    router.get(1);
    const std::string page = sr::prometheus_text(router.stats(), "products");
    CHECK_THAT(page, ContainsSubstring("serial_router_misses_total{router=\"products\"} 1\n"));
}

} // namespace rig
