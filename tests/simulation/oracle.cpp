#include "oracle.hpp"

#include <serial_router/testing/history_checker.hpp>

#include <algorithm>

namespace simulation {
namespace {

bool succeeded(const Access& access) {
    return access.operation.outcome == testing::Outcome::ok;
}

std::string describe(const Access& access) {
    return "[" + describe(access.operation) + ", key " + name(access.operation.key) + ", from #" +
           name(access.operation.start) + "]";
}

void check_history(World& world) {
    const Row row = world.scenario.row;
    const bool linearizable = row <= Row::many_routers;
    testing::History history;
    for (const Access& access : world.accesses) {
        if (row != Row::unprotected || access.operation.writes()) {
            history.push_back(access.operation);
            if (!linearizable && access.invalidation_pending) {
                history.back().outcome = testing::Outcome::unknown;
            }
        }
    }
    const testing::HistoryReport report = testing::check_history(
        history, linearizable ? testing::Consistency::linearizable
                              : testing::Consistency::fresh_after_acknowledgement);
    if (!report.ok()) {
        world.violation(report.text());
    }
}

/// No write is dropped or applied twice, and none that was refused is applied.
void check_applied(World& world, const Access& write) {
    const testing::Operation& operation = write.operation;
    const auto times = std::ranges::count(
        world.commits, Store::Write{operation.key, operation.written}, &Commit::write);
    const bool queued = write.path == Access::Path::queue;
    const bool may_be_merged = queued && world.scenario.options.merge_writes;
    if (succeeded(write) && ((queued && write.version == 0) || (times == 0 && !may_be_merged))) {
        world.violation(describe(write) + " was acknowledged and never committed");
    }
    if (operation.written && times > (operation.outcome == testing::Outcome::refused ? 0 : 1)) {
        world.violation(describe(write) + " was committed too often: " + std::to_string(times));
    }
}

/// `later` was submitted to the same router and key as the acknowledged `write`, after it.
void check_order(World& world, const Access& write, const Access& later) {
    const testing::Operation& operation = later.operation;
    if (operation.writes()) {
        const auto position = [&](const Access& access) {
            const Content& row = access.operation.written;
            return row ? world.version_with(operation.key, row) : std::nullopt;
        };
        if (later.version < write.version ||
            (position(later) && position(later) < position(write))) {
            world.violation(describe(later) + " overtook " + describe(write));
        }
        return;
    }
    const bool overdue = std::chrono::floor<std::chrono::milliseconds>(
                             later.answered - later.submitted) >= world.scenario.options.read_wait;
    if (!overdue && world.scenario.row != Row::unprotected &&
        world.version_with(operation.key, operation.seen, operation.end) < write.version) {
        world.violation(describe(later) + " missed the earlier " + describe(write));
    }
}

void check_read(World& world, const Access& read) {
    const testing::Operation& operation = read.operation;
    const auto version = world.version_with(operation.key, operation.seen, operation.end);
    if (!version) {
        world.violation(describe(read) + " gave what was not committed");
    } else if (*version < read.version) {
        world.violation(describe(read) + " was a refresh, and gave an older row than the store's");
    }
}

} // namespace

void judge(World& world) {
    check_history(world);
    for (auto access = world.accesses.begin(); access != world.accesses.end(); ++access) {
        const testing::Operation& operation = access->operation;
        if (!operation.writes()) {
            if (succeeded(*access)) {
                check_read(world, *access);
            }
            continue;
        }
        check_applied(world, *access);
        if (!succeeded(*access) || access->path != Access::Path::queue) {
            continue;
        }
        std::for_each(access + 1, world.accesses.end(), [&](const Access& later) {
            if (later.operation.key == operation.key &&
                later.operation.process == operation.process && succeeded(later) &&
                later.path != Access::Path::outside_queue) {
                check_order(world, *access, later);
            }
        });
    }
}

} // namespace simulation
