#pragma once

#include "redis/instance.hpp"

#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <random>
#include <thread>
#include <vector>

namespace redis_tests {

/// Ordinary options, but no mark lapses and no call gives up however slow the machine is.
inline sr::Options under_load() {
    return {.timeout = rig::patience, .mark_ttl = 1h};
}

/// Threads that read and write a few keys through each of some routers, and record what they see.
class Load {
public:
    static constexpr long keys = 6;

    explicit Load(const std::vector<Member*>& members) {
        for (Member* member : members) {
            Client& client = clients_.emplace_back(member);
            // One only watches a key, and so goes on reading while the others wait for Redis.
            for (const bool watches : {false, false, true}) {
                threads_.emplace_back([this, &client, watches](const std::stop_token& stop) {
                    for (std::minstd_rand random(std::random_device{}()); !stop.stop_requested();) {
                        watches ? read(client, 0) : call(client, random);
                    }
                });
            }
        }
    }

    /// Waits until every router has hit the cache and written some more.
    void await_progress(std::uint64_t hits = 100) const {
        for (const Client& client : clients_) {
            const auto& router = client.member->router;
            const auto wanted_hits = router.stats().hits + hits;
            const auto wanted_writes = client.writes + (hits / 20);
            REQUIRE(eventually([&] {
                return router.stats().hits >= wanted_hits && client.writes >= wanted_writes;
            }));
        }
    }

    /// Stops, reads every key everywhere, and checks the history. A read may be `staleness` late.
    void judge(sr::testing::Consistency consistency, std::chrono::nanoseconds staleness = {}) {
        threads_.clear();
        for (Client& client : clients_) {
            for (long key = 0; key < keys; ++key) {
                read(client, key);
            }
        }
        sr::testing::History history = recorder_.history();
        for (sr::testing::Operation& operation : history) {
            operation.start -= operation.writes() ? 0 : staleness.count();
        }
        const auto report = sr::testing::check_history(history, consistency);
        INFO(report.text());
        CHECK(report.ok());
    }

private:
    struct Client {
        explicit Client(Member* of) : member(of) {}

        Member* member;
        std::atomic<std::uint64_t> writes = 0;
    };

    void read(const Client& client, long key) {
        auto recorded = recorder_.begin_read(key);
        recorded.returned(client.member->router.get(key));
        std::this_thread::sleep_for(100us); // keeps the history short
    }

    void call(Client& client, std::minstd_rand& random) {
        auto& router = client.member->router;
        const auto key = static_cast<long>(random() % keys);
        if (random() % 12 != 0) {
            read(client, key);
            return;
        }
        const int value = ++last_value_;
        auto write = recorder_.begin_write(key, value);
        const auto error = rig::error_of([&] { router.put(key, value); });
        if (!error) {
            write.acknowledged();
            ++client.writes;
        } else if (error != sr::errc::outcome_unknown) {
            write.refused();
        }
    }

    sr::testing::HistoryRecorder recorder_;
    std::atomic<int> last_value_ = 0;
    std::deque<Client> clients_;
    std::vector<std::jthread> threads_;
};

} // namespace redis_tests
