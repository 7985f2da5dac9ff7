// One instance of a service: a router, and clients that keep it busy.
//
//     chaos_worker STORE_URL CACHE_URL BOARD JOURNALS    works until the board says stop
//     chaos_worker STORE_URL CACHE_URL BOARD             prints every row as the router reads it

#include "chaos/client.hpp"

#include <serial_router/adapters/postgres.hpp>

#include <boost/asio/post.hpp>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

namespace chaos {
namespace {

Ledger open_ledger(const std::string& url) {
    if (url.starts_with("mysql://")) {
        return open_mysql_ledger(url);
    }
    return sr::PostgresStore<std::int64_t, Account>{url, ledger_table()};
}

sr::Options options_for(const Workload& workload) {
    sr::Options options;
    // Outlasts any fault, so that only a short deadline gives `invalidation_pending`.
    options.timeout = std::chrono::minutes{2};
    options.mark_ttl = workload.mark_ttl;
    options.lease_ttl = workload.mark_ttl / 4;
    options.cache_timeout = workload.mark_ttl / 4;
    options.on_event = [](const sr::Event& event) {
        if (event.kind == sr::EventKind::handler_threw ||
            event.kind == sr::EventKind::unreadable_entry) {
            std::cerr << event.message << '\n';
            std::abort();
        }
    };
    return options;
}

void work(Router& router, Board& board, const std::filesystem::path& journals) {
    std::ofstream journal{journals /
                          (std::to_string(board.worker) + '.' + std::to_string(++board.lives))};
    sr::testing::HistoryRecorder recorder{board.worker, journal};
    std::deque<Client> clients;
    for (std::size_t number = 0; number < writers_per_worker + readers_per_worker; ++number) {
        Client& client = clients.emplace_back(router, board, recorder, number);
        boost::asio::post(router.get_executor(), [&client] { client.next(); });
    }
    const std::int64_t earlier_hits = board.hits;
    while (!std::ranges::all_of(clients, &Client::finished)) {
        board.hits = earlier_hits + static_cast<std::int64_t>(router.stats().hits);
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    if (!router.close(std::chrono::minutes{1}).undelivered.empty()) {
        throw std::runtime_error{"the router closed while it owed deletes to a healthy cache"};
    }
}

void print_rows(Router& router, const Board& board) {
    for (std::int64_t key = 0; key < board.first_key + board.workload.keys; ++key) {
        if (const Router::Row row = router.get(key)) {
            std::cout << key << ' ' << row->stamp << ' ' << row->total << '\n';
        }
    }
}

} // namespace
} // namespace chaos

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() != 3 && arguments.size() != 4) {
        throw std::invalid_argument{"usage: chaos_worker STORE_URL CACHE_URL BOARD [JOURNALS]"};
    }
    const chaos::SharedBoard board = chaos::map_board(arguments[2]);
    chaos::Router router{chaos::open_ledger(arguments[0]), chaos::Cache{arguments[1], "ledger"},
                         chaos::options_for(board->workload)};
    if (arguments.size() == 4) {
        chaos::work(router, *board, arguments[3]);
    } else {
        chaos::print_rows(router, *board);
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
