#include "fixtures.hpp"

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <future>
#include <latch>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace memory_test {
namespace {

using namespace std::chrono_literals;

/// Holds the first thread that passes it, until `release`.
class Hold {
public:
    void pass() {
        if (!taken_.exchange(true)) {
            reached_.count_down();
            released_.wait();
        }
    }
    void wait_until_reached() const { reached_.wait(); }
    void release() { released_.count_down(); }

    /// A hook that holds a copy or move of the value `held_id`.
    auto at(std::int64_t held_id) {
        return [this, held_id](std::int64_t id) {
            if (id == held_id) {
                pass();
            }
        };
    }

private:
    std::atomic<bool> taken_{false};
    std::latch reached_{1};
    std::latch released_{1};
};

template <class Work>
auto in_background(Work work) {
    return std::async(std::launch::async, work);
}

/// Gives a call that must wait the time to go wrong instead.
template <class Future>
bool is_waiting(const Future& call) {
    return call.wait_for(30ms) == std::future_status::timeout;
}

TEST_CASE("A reader held in its copy keeps its value") {
    Probe::Hooks hooks;
    Probes cache;
    cache.set(0, probe_entry(hooks, 0), never);
    Hold hold;
    hooks.on_copy = hold.at(0);
    auto reader = in_background([&] { return cached(cache, 0); });
    hold.wait_until_reached();

    SECTION("while its key is replaced, which does not wait for it") {
        for (std::int64_t id = 1; id <= 500; ++id) {
            cache.set(0, probe_entry(hooks, id), never);
        }
        CHECK(cached(cache, 0) == 500);
        cache.clear();
        CHECK(hooks.alive == 1);
        hold.release();
    }
    SECTION("while the table grows, which does") {
        auto writer = in_background([&] {
            for (std::int64_t key = 1; key < 100; ++key) {
                cache.set(key, probe_entry(hooks, key), never);
            }
        });
        CHECK(is_waiting(writer));
        hold.release();
    }
    CHECK(reader.get() == 0);
}

TEST_CASE("While an entry is being replaced its reader waits, and other hits do not") {
    Probe::Hooks hooks;
    Probes cache;
    cache.set(1, probe_entry(hooks, 1), never);
    cache.set(2, probe_entry(hooks, 2), never);
    Hold hold;
    hooks.on_move = hold.at(9);
    auto writer = in_background([&] { cache.set(1, probe_entry(hooks, 9), never); });
    hold.wait_until_reached();

    CHECK(cached(cache, 2) == 2);
    auto reader = in_background([&] { return cached(cache, 1); });
    CHECK(is_waiting(reader));
    hold.release();
    writer.get();
    CHECK(reader.get() == 9);
}

TEST_CASE("Neither a get nor an erase overlooks an entry while the table grows") {
    Probe::Hooks hooks;
    Probes cache;
    for (std::int64_t key = 0; key < 3; ++key) {
        cache.set(key, probe_entry(hooks, key), never);
    }
    Hold hold;
    hooks.on_move = hold.at(0);
    auto writer = in_background([&] {
        for (std::int64_t key = 3; key < 100; ++key) {
            cache.set(key, probe_entry(hooks, key), never);
        }
    });
    hold.wait_until_reached();

    auto reader = in_background([&] { return cached(cache, 1); });
    auto eraser = in_background([&] { cache.erase(2); });
    CHECK(is_waiting(eraser));
    hold.release();
    writer.get();
    eraser.get();
    CHECK(reader.get() == 1);
    CHECK_FALSE(cache.get(2));
}

/// Writers give keys rising versions while readers check that each read is one that a single copy
/// of the entry, changed at one instant of each write, could have given.
class VersionRace {
public:
    static constexpr std::size_t max_keys = 512;

    struct Setup {
        std::size_t keys;
        std::size_t bound;
        bool erases;
        int writes;
    };

    explicit VersionRace(Setup setup) : setup_{setup}, cache_{setup.bound} {}

    /// Gives the number of wrong reads.
    int run() {
        {
            const auto read_on = [this](const std::stop_token& stop, std::uint32_t seed) {
                std::minstd_rand random{seed};
                start_.arrive_and_wait();
                while (!stop.stop_requested()) {
                    read(random() % setup_.keys);
                }
            };
            const std::array readers{std::jthread{read_on, 1}, std::jthread{read_on, 2}};
            const std::array writers{std::jthread{[this] { write_all(0); }},
                                     std::jthread{[this] { write_all(1); }}};
        }
        return wrong_;
    }

private:
    struct Versions {
        std::atomic<int> begun{0};
        /// No read may give less: a write of this version has returned, or a read has seen it.
        std::atomic<int> floor{0};
    };

    /// Most fit in a slot; every fourth goes on the heap.
    static std::string text_of(std::size_t key, int version) {
        return std::to_string(version) + " is the version of key " + std::to_string(key) +
               std::string(version % 4 == 0 ? 300 : 0, '.');
    }

    static void raise(std::atomic<int>& floor, int version) {
        int seen = floor;
        while (seen < version && !floor.compare_exchange_weak(seen, version)) {
        }
    }

    void write_all(std::size_t writer) {
        std::minstd_rand random{static_cast<std::uint32_t>(writer) + 3};
        start_.arrive_and_wait();
        for (int step = 0; step < setup_.writes; ++step) {
            const std::size_t key = (random() % (setup_.keys / 2) * 2) + writer;
            const int version = ++versions_[key].begun;
            if (setup_.erases && random() % 3 == 0) {
                cache_.erase(std::to_string(key));
            } else {
                cache_.set(std::to_string(key), {text_of(key, version)}, never);
            }
            raise(versions_[key].floor, version);
            read(key);
        }
    }

    void read(std::size_t key) {
        const int floor = versions_[key].floor;
        if (const auto entry = cache_.get(std::to_string(key))) {
            const int version = std::stoi(*entry->value);
            const bool right = version >= floor && version <= versions_[key].begun &&
                               entry->value == text_of(key, version);
            wrong_ += right ? 0 : 1;
            raise(versions_[key].floor, version);
        } else if (floor > 0 && !setup_.erases && setup_.keys <= setup_.bound) {
            ++wrong_;
        }
    }

    Setup setup_;
    sr::MemoryCache<std::string, std::string> cache_;
    std::array<Versions, max_keys> versions_;
    std::latch start_{4};
    std::atomic<int> wrong_{0};
};

TEST_CASE("Each key is linearizable") {
    SECTION("when hot keys are replaced") {
        CHECK(VersionRace{{.keys = 2, .bound = 2, .erases = false, .writes = 20'000}}.run() == 0);
    }
    SECTION("when keys are erased and evicted") {
        CHECK(VersionRace{{.keys = 16, .bound = 6, .erases = true, .writes = 20'000}}.run() == 0);
    }
    SECTION("when the table grows") {
        for (int round = 0; round < 20; ++round) {
            VersionRace race{{.keys = 512, .bound = 512, .erases = round % 2 == 0, .writes = 400}};
            CHECK(race.run() == 0);
        }
    }
}

} // namespace
} // namespace memory_test
