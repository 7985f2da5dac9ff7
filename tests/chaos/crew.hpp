#pragma once

#include "chaos/board.hpp"
#include "support/process.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"
#include "support/server.hpp"
#include "support/temp_dir.hpp"

#include <serial_router/testing/history.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

namespace chaos {

/// A running `chaos_worker`, with a link of its own to each server.
struct Worker {
    Worker(const support::SqlServer& store, const support::RedisServer& cache,
           const std::string& board_path, SharedBoard filled_board, const std::string& journals);

    support::Proxy store_link;
    support::Proxy cache_link;
    SharedBoard board;
    support::Process process;
};

/// Three workers on one Redis and one new table. They write only as much as they are allowed to.
class Crew {
public:
    /// Runs statements on the store, not through a router.
    using Sql = std::function<std::string(const std::string&)>;

    Crew(const support::SqlServer& store, Sql sql, const Workload& workload, std::uint32_t seed);

    support::RedisServer redis;
    std::deque<Worker> workers;

    /// Puts a row into the store. No worker may have used its key yet.
    void insert(std::int64_t key);

    /// Throws if a worker ends, or if `holds` is still false for one after a minute.
    void await_each(const std::string& what, const std::function<bool(const Board&)>& holds) const;

    /// Waits until every worker has had many more cache hits.
    void await_hits() const;

    /// Waits until every writer has had one more write acknowledged, so no older call is left.
    void await_writes() const;

    /// Calls that have succeeded so far, a read counting once for each key.
    [[nodiscard]] std::int64_t operations() const;
    [[nodiscard]] std::int64_t sum(Board::Count Board::* count) const;

    /// Lets the workers finish their calls and close. Throws unless they all exit cleanly.
    void stop();

    // Once stopped. Rows come as lines of "key stamp total", in the order of their keys.

    [[nodiscard]] std::string rows_in_store() const;
    [[nodiscard]] std::string rows_through_new_router() const;
    [[nodiscard]] serial_router::testing::History history() const;

private:
    [[nodiscard]] std::string board_path(std::uint32_t worker) const;

    const support::SqlServer& store_;
    Sql sql_;
    support::TempDir boards_;
    support::TempDir journals_;
    serial_router::testing::History inserts_;
};

} // namespace chaos
