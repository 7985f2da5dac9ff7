#include "world.hpp"

#include <algorithm>

namespace simulation {

World::World(std::uint64_t seed, const RunOptions& run_options)
    : run(run_options), random(seed), scenario(draw_scenario(random)),
      plain_cache([this] { return now(); }), shared_cache([this] { return now(); }) {
    store.set_constraint([](Key /*key*/, Value value) { return value >= 0; });
    trace([&] { return describe(scenario); });
}

Micros World::latency(Micros usual, unsigned stall_chance) {
    constexpr Micros healthy{20};
    if (healed) {
        return random.within(healthy);
    }
    return random.within(strikes(stall_chance) ? 2 * scenario.options.mark_ttl : usual);
}

Micros World::write_latency(Key key) {
    const Micros duration = latency(scenario.store_latency, scenario.store_stalls);
    if (strikes(scenario.mark_losses)) {
        trace([&] { return "the cache evicts key " + name(key); });
        shared_cache.evict(key);
    }
    invite_read(key, duration);
    return duration;
}

testing::Fault World::inject_failure(testing::FaultControls<Key>& fake, Micros latest) {
    const std::size_t kind = random.below(latest > Micros{} ? 3 : 2);
    if (kind == 0) {
        trace([] { return "  the next call has no effect"; });
        return fake.fail_before(testing::Op::any);
    }
    if (kind == 1) {
        trace([] { return "  the next call loses its reply"; });
        return fake.fail_after(testing::Op::any);
    }
    const testing::Fault fault = fake.land_later(testing::Op::any);
    const Micros delay = random.within(latest);
    trace([&] { return "  the next call fails, and lands in " + std::to_string(delay.count()); });
    time.after(delay, [this, fault] {
        fault.release();
        note_commits();
    });
    return fault;
}

void World::note_commits() {
    const std::vector<Store::Write> log = store.writes();
    while (commits.size() < log.size()) {
        const Store::Write& write = log[commits.size()];
        commits.push_back({write, tick()});
        trace([&] { return "store: key " + name(write.key) + " becomes " + name(write.value); });
        if (scenario.row == Row::many_routers && shared_cache.marks(write.key) == 0) {
            violation("a commit to key " + name(write.key) + " landed under no mark");
        }
        invite_read(write.key, scenario.gap);
    }
    check_invariant();
}

Version World::version_of(Key key) const {
    const auto last = std::find_if(commits.rbegin(), commits.rend(),
                                   [&](const Commit& commit) { return commit.write.key == key; });
    return static_cast<Version>(commits.rend() - last);
}

std::optional<Version> World::version_with(Key key, const Content& row, std::int64_t tick) const {
    for (Version version = commits.size(); version > 0; --version) {
        const Commit& commit = commits[version - 1];
        if (commit.tick < tick && commit.write == Store::Write{key, row}) {
            return version;
        }
    }
    return row ? std::nullopt : std::optional<Version>{0};
}

std::optional<sr::Entry<Value>> World::cached(Key key) const {
    return scenario.cache == CacheKind::shared ? shared_cache.peek(key) : plain_cache.peek(key);
}

void World::check_invariant() {
    if (scenario.row == Row::many_routers) {
        check_nothing_stale();
    }
}

void World::check_nothing_stale() {
    for (Key key = 0; key < static_cast<Key>(scenario.keys); ++key) {
        if (const auto entry = cached(key);
            entry && entry->value != store.peek(key) && !excused.contains(key)) {
            violation("the cache holds " + name(entry->value) + " for key " + name(key) +
                      ", and the store " + name(store.peek(key)));
        }
    }
}

void World::excuse(Key key) {
    if (scenario.row != Row::many_routers) {
        excused.insert(key);
    }
}

void World::excuse_all() {
    for (Key key = 0; key < static_cast<Key>(scenario.keys); ++key) {
        excuse(key);
    }
}

void World::violation(const std::string& what) {
    if (result.violation.empty()) {
        result.violation = what;
        trace([&] { return "VIOLATION: " + what; });
    }
}

void World::count(const char* occurrence) const {
    if (run.tally != nullptr) {
        ++(*run.tally)[occurrence];
    }
}

void World::add_to_trace(const std::string& line) {
    constexpr std::size_t time_width = 10;
    std::string stamp =
        std::to_string(std::chrono::floor<Micros>(now() - VirtualTime::origin).count()) + " us";
    stamp.resize(std::max(stamp.size(), time_width), ' ');
    result.trace.append(stamp).append(" #" + std::to_string(ticks_) + " ").append(line) += '\n';
}

} // namespace simulation
