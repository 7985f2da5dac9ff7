#include "chaos/faults.hpp"

#include "support/eventually.hpp"

#include <array>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <thread>

// A store sends a commit only while a third of its mark's life is left. So a mark is lost only if
// Redis drops it, or if a commit is held up for longer than that while its mark is not renewed. A
// worker suffers one fault at a time, which keeps these apart: a silent link to the store holds
// commits, and a kill, a pause or a broken link to the cache stops renewals.

namespace chaos {
namespace {

using support::Traffic;

/// Lets a fault last from half of `longest` to all of it.
void endure(const Target& target, std::chrono::milliseconds longest) {
    std::this_thread::sleep_for(longest - (longest * (target.chance % 100) / 200));
}

void outlast_marks() {
    std::this_thread::sleep_for(mark_ttl + (mark_ttl / 8));
}

Traffic some_traffic(const Target& target) {
    constexpr std::array choices{Traffic::requests, Traffic::replies, Traffic::both};
    return choices.at(target.chance % choices.size());
}

void kill_worker(const Target& target) {
    support::Process& process = target.worker.process;
    if (process.stop(SIGKILL) != 128 + SIGKILL) {
        throw std::runtime_error{"a worker ended by itself. Its output:\n" + process.output()};
    }
    endure(target, mark_ttl / 8);
    process.start();
}

/// It dies with its marks, leases and row locks in place, and sends nothing more.
void pause_and_kill_worker(const Target& target) {
    target.worker.process.freeze();
    endure(target, mark_ttl);
    kill_worker(target);
}

void pause_worker_briefly(const Target& target) {
    target.worker.process.freeze();
    endure(target, mark_ttl / 8);
    target.worker.process.resume();
}

/// It may have been just about to send a commit.
void pause_worker_past_marks(const Target& target) {
    target.worker.process.freeze();
    outlast_marks();
    target.worker.process.resume();
}

template <support::Proxy Worker::* Link>
void cut(const Target& target) {
    (target.worker.*Link).cut();
    endure(target, mark_ttl / 4);
    (target.worker.*Link).heal();
}

template <support::Proxy Worker::* Link>
void delay(const Target& target) {
    (target.worker.*Link).delay(mark_ttl / 100, some_traffic(target));
    endure(target, mark_ttl / 2);
    (target.worker.*Link).heal();
}

/// What the worker has given up on arrives after all.
void silence_cache_link(const Target& target) {
    target.worker.cache_link.silence(some_traffic(target));
    outlast_marks();
    target.worker.cache_link.heal();
}

/// Only renewals keep the marks of the commits that are held.
void hold_commits(const Target& target) {
    target.worker.store_link.silence(Traffic::requests);
    outlast_marks();
    target.worker.store_link.heal();
}

/// Goes on until it has caught a commit, whose write is then in doubt.
void lose_store_replies(const Target& target) {
    const Board::Count& in_doubt = target.worker.board->writes_in_doubt;
    const std::int64_t before = in_doubt;
    if (!support::eventually([&] {
            target.worker.store_link.silence(Traffic::replies);
            endure(target, mark_ttl / 8);
            cut<&Worker::store_link>(target);
            endure(target, mark_ttl / 8);
            return in_doubt > before;
        })) {
        throw std::runtime_error{"lost replies never left a write in doubt"};
    }
}

/// Loads return rows that have changed since.
void hold_store_replies(const Target& target) {
    target.worker.store_link.silence(Traffic::replies);
    endure(target, mark_ttl / 4);
    target.worker.store_link.heal();
}

/// Ends with a cut, so that the commits that were held never land.
void isolate_worker(const Target& target) {
    target.worker.store_link.silence();
    target.worker.cache_link.silence();
    outlast_marks();
    cut<&Worker::store_link>(target);
    target.worker.cache_link.heal();
}

void pause_redis(const Target& target) {
    target.redis.freeze();
    endure(target, mark_ttl / 2);
    target.redis.resume();
}

void restart_postgres(const Target& target) {
    target.postgres.restart();
}

void crash_postgres(const Target& target) {
    target.postgres.crash();
    target.postgres.start();
}

void flush_redis(const Target& target) {
    target.redis.cli({"FLUSHALL"});
}

/// Other workers cache the old rows, and then the commits land.
void flush_redis_under_held_commits(const Target& target) {
    target.worker.store_link.silence(Traffic::requests);
    endure(target, mark_ttl / 20);
    flush_redis(target);
    endure(target, mark_ttl / 10);
    target.worker.store_link.heal();
}

void restart_redis_empty(const Target& target) {
    target.redis.crash();
    std::filesystem::remove(target.redis.directory() / "dump.rdb");
    endure(target, mark_ttl / 8);
    target.redis.start();
}

void restart_redis_from_old_snapshot(const Target& target) {
    target.redis.cli({"SAVE"});
    endure(target, mark_ttl / 2);
    target.redis.crash();
    target.redis.start();
}

/// `commit_holders` is what a fault reserves if it holds commits up.
std::vector<Fault> faults_that_writers_survive(Reserves commit_holders) {
    return {
        {"pause a worker briefly", pause_worker_briefly, commit_holders},
        {"hold a worker's commits", hold_commits, commit_holders},
        {"hold the store's replies", hold_store_replies},
        {"lose the store's replies", lose_store_replies},
        {"cut a store link", cut<&Worker::store_link>},
        {"delay a store link", delay<&Worker::store_link>},
        {"cut a cache link", cut<&Worker::cache_link>},
        {"delay a cache link", delay<&Worker::cache_link>},
        {"silence a cache link", silence_cache_link},
        {"isolate a worker", isolate_worker},
        {"pause Redis", pause_redis, Reserves::redis},
        {"restart PostgreSQL", restart_postgres, Reserves::postgres},
        {"crash PostgreSQL", crash_postgres, Reserves::postgres},
    };
}

} // namespace

std::vector<Fault> faults_that_keep_marks() {
    // While commits are held up, Redis must be there to renew their marks.
    std::vector<Fault> faults = faults_that_writers_survive(Reserves::redis);
    faults.push_back({"kill a worker", kill_worker});
    faults.push_back({"pause and kill a worker", pause_and_kill_worker});
    return faults;
}

// No kills: a writer that dies after its mark was lost leaves a stale entry that nobody deletes.
std::vector<Fault> faults_that_lose_marks() {
    std::vector<Fault> faults = faults_that_writers_survive(Reserves::nothing);
    faults.push_back({"pause a worker past its marks", pause_worker_past_marks});
    faults.push_back({"flush Redis", flush_redis, Reserves::redis});
    faults.push_back(
        {"flush Redis under held commits", flush_redis_under_held_commits, Reserves::redis});
    faults.push_back({"restart Redis empty", restart_redis_empty, Reserves::redis});
    faults.push_back(
        {"restart Redis from an old snapshot", restart_redis_from_old_snapshot, Reserves::redis});
    return faults;
}

} // namespace chaos
