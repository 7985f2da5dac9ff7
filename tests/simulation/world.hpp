#pragma once

#include "scenario.hpp"
#include "simulator.hpp"
#include "virtual_time.hpp"

#include <serial_router/testing/fake_cache.hpp>
#include <serial_router/testing/fake_shared_cache.hpp>
#include <serial_router/testing/fake_store.hpp>
#include <serial_router/testing/history.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace simulation {

namespace sr = serial_router;
namespace testing = serial_router::testing;

using Key = std::int64_t;
using Value = std::int64_t; ///< No two writes share one. The store refuses those below zero.
using Content = std::optional<Value>;
using Store = testing::FakeStore<Key, Value>;

inline std::string name(const Content& row) {
    return row ? std::to_string(*row) : "no row";
}

/// How many writes the store had committed, to any key, once a row became what it is.
using Version = std::size_t;

/// What one call did to one key, and what its caller was told.
struct Access {
    enum class Path : std::uint8_t { queue, refresh, outside_queue };

    testing::Operation operation; ///< On the clock of `World::tick`. Its process is the router.
    Path path = Path::queue;
    TimePoint submitted;
    TimePoint answered = TimePoint::max();
    bool invalidation_pending = false;
    /// For a write, the key's version after its transaction. For a read, the one before it began.
    Version version = 0;
};

struct Commit {
    Store::Write write;
    std::int64_t tick;
};

/// Everything outside the routers, and the record of a run.
class World {
public:
    World(std::uint64_t seed, const RunOptions& run_options);

    [[nodiscard]] TimePoint now() const { return time.now(); }
    std::int64_t tick() { return ++ticks_; }

    /// Draws a fault, until the world is healed.
    bool strikes(unsigned chance) { return !healed && random.percent(chance); }

    /// The time that a message takes: now and then long enough for marks and leases to expire.
    Micros latency(Micros usual, unsigned stall_chance);

    /// How long a write to `key` takes to reach its next step. Meanwhile the key may lose its marks
    /// and be read.
    Micros write_latency(Key key);

    /// Makes the next call to `fake` fail. If it is to land later, it does so within `latest`.
    testing::Fault inject_failure(testing::FaultControls<Key>& fake, Micros latest);

    /// Brings `commits` up to date with the store.
    void note_commits();
    [[nodiscard]] Version version_of(Key key) const;
    /// The latest version at which the key came to hold `row`, before `tick`.
    [[nodiscard]] std::optional<Version>
    version_with(Key key, const Content& row, std::int64_t tick = testing::Operation::never) const;
    [[nodiscard]] std::optional<sr::Entry<Value>> cached(Key key) const;

    /// In the second row of the promise, a cached value equals the store's at every moment.
    void check_invariant();

    /// For moments when every delete that is owed and not excused must have been delivered.
    void check_nothing_stale();

    /// The promise lets the key's entry be stale until it expires. Its second row never does.
    void excuse(Key key);
    void excuse_all();

    /// Keeps the first one.
    void violation(const std::string& what);
    void count(const char* occurrence) const;

    void trace(const std::invocable auto& make_line) {
        if (run.trace) {
            add_to_trace(make_line());
        }
    }

    RunOptions run;
    Random random;
    Scenario scenario;
    VirtualTime time;
    Store store;
    testing::FakeCache<Key, Value> plain_cache;
    testing::FakeSharedCache<Key, Value> shared_cache;
    std::function<void(Key, Micros within)> invite_read;
    bool healed = false;
    bool marks_may_lapse = false; ///< A router has been closed, perhaps with writes out.

    std::deque<Access> accesses;
    std::vector<Commit> commits;
    std::set<Key> excused;
    RunResult result;

private:
    void add_to_trace(const std::string& line);

    std::int64_t ticks_ = 0;
};

} // namespace simulation
