#pragma once

// The headline: two instances of a service on one Redis and one durable PostgreSQL. Every row is
// cached at the start, as it is once such a load has run for a time to live.

#include "service/scripts.hpp"
#include "support/arguments.hpp"
#include "support/comparison.hpp"
#include "support/keys.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iomanip>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace service::mixed {

inline constexpr std::size_t instances = 2;

/// When each write was acknowledged, by its stamp. Stamp 0 is the rows' first value.
class Writes {
public:
    std::uint32_t begin() {
        const std::uint32_t stamp = ++last_;
        acknowledged_.at(stamp) = Clock::time_point::max();
        return stamp;
    }

    void acknowledge(std::uint32_t stamp, Clock::time_point when) { acknowledged_[stamp] = when; }

    [[nodiscard]] Clock::time_point acknowledged(std::uint32_t stamp) const {
        return acknowledged_.at(stamp);
    }

private:
    std::atomic<std::uint32_t> last_ = 0;
    std::vector<std::atomic<Clock::time_point>> acknowledged_ =
        std::vector<std::atomic<Clock::time_point>>(8'000'000);
};

/// A read is stale if the write that it shows was acknowledged before another began, which was
/// itself acknowledged before the read began. Only the contender's own writes count as the other.
struct alignas(128) Checked {
    bool next(Request& request) {
        request = stream->take(position);
        if (request.call == Call::put) {
            request.stamp = writes->begin();
        } else {
            replaced_before = newest_of(request);
        }
        began = Clock::now();
        return true;
    }

    void done(const Request& request, const Row& row) {
        const auto now = Clock::now();
        latencies.push_back(Seconds{now - began}.count());
        if (request.call == Call::put) {
            writes->acknowledge(request.stamp, now);
            auto& newest = newest_of(request);
            for (auto seen = newest.load();
                 seen < began && !newest.compare_exchange_weak(seen, began);) {
            }
        } else if (writes->acknowledged(Table::stamp_of(row.value())) < replaced_before) {
            ++stale_reads;
        }
    }

    [[nodiscard]] std::atomic<Clock::time_point>& newest_of(const Request& request) const {
        return newest_write[static_cast<std::size_t>(*request.keys)];
    }

    const Stream* stream;
    Writes* writes;
    /// For each row, when the last to begin of its acknowledged writes began.
    std::span<std::atomic<Clock::time_point>> newest_write;
    std::size_t position = 0;
    Clock::time_point began = {};
    Clock::time_point replaced_before = {};
    std::vector<double> latencies = {};
    std::uint64_t stale_reads = 0;
};

struct Load {
    const support::PostgresServer& postgres;
    std::size_t rows;
    std::size_t callers; ///< For each instance.
    Seconds round;
    Stream stream;
    Writes writes = {};
};

class Contender {
public:
    Contender(std::string label, std::unique_ptr<Client> (*open)(const Setup&), const Setup& setup,
              Load& load)
        : name(std::move(label)), style_(setup.blocking ? Style::blocking : Style::callback),
          load_(load), newest_write_(load.rows) {
        for (std::size_t i = 0; i < instances; ++i) {
            clients_[i] = open(setup);
            for (std::size_t caller = 0; caller < load.callers; ++caller) {
                const std::size_t place = (i * load.callers) + caller;
                scripts_[i].push_back({&load.stream, &load.writes, newest_write_,
                                       load.stream.size() / (instances * load.callers) * place});
            }
        }
    }

    void cache_every_row() { sweep(*clients_[0], style_, 32, Call::get_many, load_.rows); }

    /// Gives requests per second, and notes the rest.
    double run_round() {
        load_.postgres.sql("SELECT pg_stat_statements_reset()");
        std::array<double, instances> rates{};
        bench::seconds_on_threads(instances, [&](std::size_t i) {
            rates[i] = closed_loop_rate(*clients_[i], style_, scripts_[i], load_.round);
        });
        std::vector<double> latencies;
        for (auto& scripts : scripts_) {
            for (Checked& script : scripts) {
                latencies.insert(latencies.end(), script.latencies.begin(), script.latencies.end());
                script.latencies.clear();
                stale_reads += std::exchange(script.stale_reads, 0);
            }
        }
        requests += latencies.size();
        p99s.push_back(1e3 * bench::percentile(latencies, 0.99));
        queries.push_back(
            1e3 * std::stod(load_.postgres.sql("SELECT sum(calls) FROM pg_stat_statements")) /
            static_cast<double>(latencies.size()));
        return rates[0] + rates[1];
    }

    std::string name;
    std::vector<double> p99s;    ///< Milliseconds, for each round.
    std::vector<double> queries; ///< For each thousand requests, as the server counts them.
    std::uint64_t stale_reads = 0;
    std::uint64_t requests = 0;

private:
    Style style_;
    Load& load_;
    std::vector<std::atomic<Clock::time_point>> newest_write_;
    std::array<std::unique_ptr<Client>, instances> clients_;
    std::array<std::vector<Checked>, instances> scripts_;
};

inline void report(const std::deque<Contender>& contenders, const std::vector<double>& rates) {
    const auto print = [](const std::string& name, const auto&... cell) {
        std::cout << std::left << std::setw(44) << name << std::right;
        ((std::cout << std::setw(16) << cell), ...) << '\n';
    };
    std::cout << std::fixed << std::setprecision(2);
    print("contender", "thousand a s", "p99, ms", "queries/1000", "stale reads", "of requests");
    for (std::size_t i = 0; i < contenders.size(); ++i) {
        const Contender& one = contenders[i];
        print(one.name, rates[i] / 1e3, bench::median({one.p99s.begin() + 1, one.p99s.end()}),
              bench::median({one.queries.begin() + 1, one.queries.end()}), one.stale_reads,
              one.requests);
    }
}

/// Settings: `keys`, `callers` and `workers` of each instance, `seconds` of each of `rounds`, and
/// `rivals=0` to run only the routers under a profiler.
inline void run(bench::Arguments arguments) {
    const std::size_t rows =
        (arguments.take<std::size_t>("keys", 1'000'000) + many - 1) / many * many;
    const auto callers = arguments.take<std::size_t>("callers", 128);
    const auto workers = arguments.take<std::size_t>("workers", 10);
    const Seconds round{arguments.take("seconds", 0.8)};
    const auto rounds = arguments.take<std::size_t>("rounds", 5);
    const bool with_rivals = arguments.take("rivals", true);
    arguments.require_all_taken();
    std::cout << "\nmixed: 95% reads, 5% durable puts, Zipf 0.99, " << rows << " keys, 100 bytes, "
              << instances << " instances of " << callers << " callers, median of " << rounds
              << '\n'
              << std::flush;

    const support::PostgresServer postgres{
        {.durable = true,
         .arguments = {"--max_connections=500", "--shared_buffers=512MB", "--max_wal_size=8GB",
                       "--shared_preload_libraries=pg_stat_statements"}}};
    const Address address{Product::postgres, &postgres, postgres.port()};
    const Table table{address, rows, 100, false};
    postgres.sql("CREATE EXTENSION pg_stat_statements");
    postgres.sql("VACUUM items");
    Load load{postgres, rows, callers, round,
              Stream{bench::KeySource{bench::Popularity::zipf, rows}.stream(2'000'000), Call::get,
                     Call::put, 0.05, bench::fresh_seed()}};

    const support::RedisServer our_redis;
    const support::RedisServer their_redis;
    std::deque<Contender> contenders;
    Setup ours{
        .table = table, .database = address, .redis_port = our_redis.port(), .writers = workers};
    contenders.emplace_back("SerialRouter", open_router, ours, load).cache_every_row();
    ours.near_cache = true;
    contenders.emplace_back("SerialRouter, near cache", open_router, ours, load);
    constexpr std::array<std::size_t, 3> tunings{2, 8, 24};
    if (with_rivals) {
        Setup theirs{table, address, their_redis.port()};
        for (const std::size_t writers : tunings) {
            theirs.writers = writers;
            contenders.emplace_back("cache-aside, " + std::to_string(writers) +
                                        " write connections",
                                    open_cache_aside, theirs, load);
        }
        contenders.back().cache_every_row();
        theirs.writers = tunings[1];
        theirs.second_delete_after = std::chrono::milliseconds{500};
        contenders.emplace_back("delayed double delete", open_cache_aside, theirs, load);
        theirs.blocking = true;
        contenders.emplace_back("classic design", open_classic, theirs, load);
    }

    std::vector<bench::Round> turns;
    turns.reserve(contenders.size());
    for (Contender& contender : contenders) {
        turns.emplace_back([&contender] { return contender.run_round(); });
    }
    const std::vector<double> rates = bench::interleaved_medians(turns, rounds);
    report(contenders, rates);
    if (contenders[0].stale_reads + contenders[1].stale_reads > 0) {
        throw std::runtime_error{"SerialRouter served a stale read"};
    }
    if (with_rivals) {
        const double best = std::ranges::max(std::span{rates}.subspan(2, tunings.size()));
        std::cout << "ratio mixed_near_cache " << rates[1] / best << "\nratio mixed "
                  << rates[0] / best << '\n';
    }
}

} // namespace service::mixed
