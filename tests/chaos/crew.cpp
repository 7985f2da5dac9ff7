#include "chaos/crew.hpp"

#include "support/eventually.hpp"

#include <serial_router/testing/history_recorder.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace chaos {
namespace {

std::string worker_program() {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename("chaos_worker");
}

[[noreturn]] void blame(const Worker& worker, const std::string& fault) {
    throw std::runtime_error{"worker " + std::to_string(worker.board->worker) + ' ' + fault +
                             ". Its output:\n" + worker.process.output()};
}

} // namespace

Worker::Worker(const support::SqlServer& store, const support::RedisServer& cache,
               const std::string& board_path, SharedBoard filled_board, const std::string& journals)
    : store_link{store.port()}, cache_link{cache.port()}, board{std::move(filled_board)},
      process{{.program = worker_program(),
               .arguments = {store.url(store_link.port()),
                             support::RedisServer::url(cache_link.port()), board_path, journals}}} {
}

Crew::Crew(const support::SqlServer& store, Sql sql, const Workload& workload, std::uint32_t seed)
    : store_{store}, sql_{std::move(sql)} {
    sql_("CREATE TABLE ledger"
         " (id BIGINT PRIMARY KEY, stamp BIGINT NOT NULL, total BIGINT NOT NULL)");
    for (std::uint32_t number = 1; number <= 3; ++number) {
        SharedBoard board = map_board(board_path(number));
        std::construct_at(board.get());
        board->worker = number;
        board->seed = seed;
        board->workload = workload;
        workers.emplace_back(store, redis, board_path(number), std::move(board),
                             journals_.path().string());
    }
}

void Crew::insert(std::int64_t key) {
    sql_("INSERT INTO ledger VALUES (" + std::to_string(key) + ", 0, 0)");
    inserts_.push_back(
        {.key = key, .kind = serial_router::testing::OperationKind::write, .end = 0, .written = 0});
}

void Crew::await_each(const std::string& what,
                      const std::function<bool(const Board&)>& holds) const {
    for (const Worker& worker : workers) {
        if (!support::eventually(
                [&] { return !worker.process.running() || holds(*worker.board); })) {
            blame(worker, "never had " + what);
        }
        if (!worker.process.running()) {
            blame(worker, "ended by itself");
        }
    }
}

void Crew::await_hits() const {
    std::map<const Board*, std::int64_t> before;
    for (const Worker& worker : workers) {
        before[worker.board.get()] = worker.board->hits;
    }
    await_each("more cache hits",
               [&](const Board& board) { return board.hits > before.at(&board) + 500; });
}

void Crew::await_writes() const {
    std::map<const Board::Count*, std::int64_t> before;
    for (const Worker& worker : workers) {
        for (const Board::Count& count : worker.board->acknowledged) {
            before[&count] = count;
        }
    }
    await_each("more writes acknowledged", [&](const Board& board) {
        return std::ranges::all_of(board.acknowledged, [&](const Board::Count& count) {
            return count > before.at(&count);
        });
    });
}

std::int64_t Crew::operations() const {
    std::int64_t total = sum(&Board::reads);
    for (const Worker& worker : workers) {
        total += worker.board->writes();
    }
    return total;
}

std::int64_t Crew::sum(Board::Count Board::* count) const {
    std::int64_t total = 0;
    for (const Worker& worker : workers) {
        total += *worker.board.*count;
    }
    return total;
}

void Crew::stop() {
    for (const Worker& worker : workers) {
        worker.board->stop = true;
    }
    for (Worker& worker : workers) {
        if (!support::eventually([&] { return !worker.process.running(); })) {
            blame(worker, "never stopped");
        }
        if (const int code = worker.process.wait(); code != 0) {
            blame(worker, "exited with " + std::to_string(code));
        }
    }
}

std::string Crew::rows_in_store() const {
    return sql_("SELECT CONCAT(id, ' ', stamp, ' ', total) FROM ledger ORDER BY id");
}

std::string Crew::rows_through_new_router() const {
    return support::run(
        {.program = worker_program(), .arguments = {store_.url(), redis.url(), board_path(1)}});
}

serial_router::testing::History Crew::history() const {
    serial_router::testing::History merged = inserts_;
    for (const auto& file : std::filesystem::directory_iterator{journals_.path()}) {
        std::ifstream journal{file.path()};
        serial_router::testing::read_journal(journal, merged);
    }
    return merged;
}

std::string Crew::board_path(std::uint32_t worker) const {
    return boards_.file(std::to_string(worker));
}

} // namespace chaos
