#include "support/rig.hpp"

#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <array>
#include <atomic>
#include <random>

namespace rig {

namespace {

/// A plain cache whose calls fail in random bursts, before or after their effect.
template <bool IsInProcess>
struct UnreliableCache {
    static constexpr bool thread_safe = true;
    static constexpr bool in_process = IsInProcess;

    std::optional<sr::Entry<int>> get(long key) {
        maybe_fail();
        return entries.get(key);
    }

    void set(long key, const sr::Entry<int>& entry, std::chrono::milliseconds ttl) {
        maybe_fail();
        entries.set(key, entry, ttl);
        maybe_fail();
    }

    void erase(long key) {
        maybe_fail();
        entries.erase(key);
        maybe_fail();
    }

    void maybe_fail() {
        if (sr::KeyHash<long>{}(++calls / 8) % 10 == 0) {
            throw std::runtime_error("the cache failed");
        }
    }

    Memory entries;
    std::atomic<long> calls{0};
};

/// One client's random calls. Each write has a value of its own, so a stale read cannot hide.
void call_at_random(auto& router, sr::testing::HistoryRecorder& recorder, int client) {
    constexpr int calls = 2000;
    std::mt19937 random(static_cast<unsigned>(client));
    for (int value = client * calls; value < (client + 1) * calls; ++value) {
        const auto key = static_cast<long>(random() % 4);
        const auto kind = random() % 16;
        if (kind > 2) {
            auto call = recorder.begin_read(key);
            call.returned(kind == 3 ? router.async_get(key, later).get() : router.get(key));
            continue;
        }
        auto call = kind == 0 ? recorder.begin_write(key, value) : recorder.begin_update(key);
        const auto change = [&](Row seen) {
            call.attempted(seen, value);
            return value;
        };
        const auto error = error_of(
            [&] { kind == 0 ? (void)router.put(key, value) : (void)router.update(key, change); });
        error == sr::errc::cache_unavailable ? call.refused() : call.acknowledged();
    }
}

} // namespace

TEMPLATE_TEST_CASE("one router is linearizable under threads and a failing cache", "[threads]",
                   UnreliableCache<true>, UnreliableCache<false>) {
    sr::Options options = timeless([](sr::Options& o) { o.read_wait = 2ms; });
    SECTION("refuse") {}
    SECTION("write_anyway") {
        options.on_cache_down = sr::OnCacheDown::write_anyway;
    }
    Store store;
    store.delay(Op::load, 1ms); // long enough for a whole write to pass
    sr::SerialRouter<long, Store, TestType> router(store, std::make_shared<TestType>(), options);
    sr::testing::HistoryRecorder recorder;
    std::vector<std::future<void>> clients;
    clients.reserve(6);
    for (int client = 0; client < 6; ++client) {
        clients.push_back(std::async(std::launch::async,
                                     [&, client] { call_at_random(router, recorder, client); }));
    }
    std::ranges::for_each(clients, [](auto& client) { client.get(); });

    const auto report = sr::testing::check_history(recorder.history());
    INFO(report.text());
    CHECK(report.ok());
    CHECK(router.stats().cache_errors > 0);
    CHECK(router.stats().hits > 0);
}

TEST_CASE("a write racing its deadline and close runs only if its caller is told it may have",
          "[threads]") {
    Rig<Memory> rig(timeless([](sr::Options& o) { o.workers = 2; }));
    constexpr long writes = 3000;
    std::vector<std::future<sr::WriteResult<void>>> outcomes;
    std::future<sr::CloseReport<long>> closed;
    for (long i = 0; i < writes; ++i) {
        outcomes.push_back(rig.router.async_put(i % 7, static_cast<int>(i), i % 300 * 10us, later));
        if (i % 50 == 0) {
            outcomes.back().wait();
        }
        if (i == writes - 20) {
            closed = rig.router.async_close(20us, later);
        }
    }
    rig.router.close();
    std::vector<int> runs(writes);
    std::array<int, 7> newest{};
    for (const auto& [key, value] : rig.store.writes()) {
        ++runs.at(static_cast<std::size_t>(value.value()));
        REQUIRE(std::exchange(newest.at(static_cast<std::size_t>(key)), *value) <= *value);
    }
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
        const auto error = error_of(outcomes[i]);
        REQUIRE(runs[i] == (!error || error == sr::errc::outcome_unknown ? 1 : 0));
    }
}

} // namespace rig
