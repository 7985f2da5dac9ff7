#pragma once

#include "service/cell.hpp"
#include "service/scripts.hpp"
#include "support/keys.hpp"
#include "support/mariadb_server.hpp"
#include "support/postgres_server.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"
#include "support/temp_dir.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <vector>

namespace service {

/// Each database starts when it is first needed. Commits do not wait for the disk, which would hide
/// the costs that are compared.
class Servers {
public:
    Address address(Product product) {
        if (product == Product::sqlite) {
            return {.product = product, .file = directory_.file("items.db")};
        }
        const support::SqlServer& server =
            product == Product::postgres ? started(postgres_) : started(mariadb_);
        return {product, &server, server.port()};
    }

    support::RedisServer our_redis;
    support::RedisServer their_redis;

private:
    template <class Server>
    static const support::SqlServer& started(std::optional<Server>& server) {
        return server ? *server : server.emplace();
    }

    support::TempDir directory_;
    std::optional<support::PostgresServer> postgres_;
    std::optional<support::MariaDbServer> mariadb_;
};

/// A cell made real: a new table, and contenders that have all of it cached.
class Site {
public:
    Site(Servers& servers, const Cell& cell, std::uint64_t seed)
        : servers_(servers), cell_(cell), style_(cell.as<Style>(Cell::style)), random_(seed),
          rows_(std::clamp<std::size_t>(8'192'000 / cell.number(Cell::size), many, 8'192)),
          database_(servers.address(cell.as<Product>(Cell::store))),
          table_(database_, rows_, cell.number(Cell::size), string_keys()),
          stream_(draw_keys(), cell.call(Cell::read), cell.call(Cell::write),
                  static_cast<double>(cell.number(Cell::write_share)) / 100, random_()) {
        servers.our_redis.cli({"FLUSHALL"});
        servers.their_redis.cli({"FLUSHALL"});
    }

    Client& add_router() { return add(open_router(setup(servers_.our_redis))); }

    Client& add_cache_aside(bool extra_round_trip = false) {
        Setup theirs = setup(servers_.their_redis);
        theirs.extra_round_trip = extra_round_trip;
        return add(open_cache_aside(theirs));
    }

    /// Requests per second, in a closed loop.
    double rate(Client& client, Seconds limit) {
        for (support::Proxy& proxy : proxies_) {
            proxy.delay(std::chrono::milliseconds{cell_.number(Cell::delay)});
        }
        const std::size_t callers = cell_.number(Cell::callers);
        if (cell_[Cell::read] == "miss") {
            sweep(client, style_, 1, Call::invalidate_all, 1);
            return sweep(client, style_, callers, Call::get, rows_, limit);
        }
        std::vector<Replay> scripts(callers, {.stream = &stream_});
        for (Replay& script : scripts) {
            script.position = random_() % stream_.size();
        }
        return closed_loop_rate(client, style_, scripts, limit);
    }

    [[nodiscard]] const Stream& stream() const { return stream_; }
    [[nodiscard]] const Table& table() const { return table_; }
    [[nodiscard]] const Address& database() const { return database_; }

private:
    [[nodiscard]] bool string_keys() const { return cell_[Cell::cache].ends_with("string"); }

    std::vector<std::int64_t> draw_keys() {
        const auto popularity =
            cell_[Cell::keys] == "zipf" ? bench::Popularity::zipf : bench::Popularity::uniform;
        return bench::KeySource{popularity, cell_[Cell::keys] == "hot" ? 1 : rows_, random_()}
            .stream(100'000);
    }

    std::uint16_t reach(std::uint16_t port) {
        return cell_.number(Cell::delay) == 0 ? port : proxies_.emplace_back(port).port();
    }

    Setup setup(const support::RedisServer& redis) {
        Address database = database_;
        if (database.server != nullptr) {
            database.port = reach(database.port);
        }
        return {table_,
                database,
                reach(redis.port()),
                cell_.cache_kind(),
                string_keys(),
                style_ == Style::blocking};
    }

    Client& add(std::unique_ptr<Client> client) {
        if (cell_[Cell::read] != "miss") {
            sweep(*client, style_, 8, Call::get_many, cell_[Cell::keys] == "hot" ? many : rows_);
        }
        return *clients_.emplace_back(std::move(client));
    }

    Servers& servers_;
    Cell cell_;
    Style style_;
    std::mt19937_64 random_;
    std::size_t rows_;
    Address database_;
    Table table_;
    Stream stream_;
    std::deque<support::Proxy> proxies_;
    std::vector<std::unique_ptr<Client>> clients_;
};

} // namespace service
