#pragma once

// The router's own cost for each call, at one size and at ten times that.

#include "router/dispatch.hpp"
#include "support/footprint.hpp"

#include <chrono>
#include <cstddef>
#include <iostream>
#include <latch>
#include <string>

namespace router_bench {

inline sr::Options unbounded() {
    return {.read_wait = std::chrono::milliseconds::max(),
            .max_pending = 1'000'000,
            .max_pending_per_key = 1'000'000};
}

/// Calls that pile up behind a write to key 0, while that holds the only worker.
struct Pile {
    template <class Start>
    Pile(std::size_t count, const Start& start) {
        asio::io_context io(1);
        sr::Options options = unbounded();
        options.workers = 1;
        Router router(io.get_executor(), NoOpStore{}, Cache{}, options);
        std::latch held{1};
        std::latch released{1};
        std::size_t finished = 0;
        const auto done = [&finished](const std::exception_ptr& error, const auto& /*result*/) {
            if (error) {
                std::rethrow_exception(error);
            }
            ++finished;
        };
        const auto hold = [&](NoOpStore& /*store*/) {
            held.count_down();
            released.wait();
        };
        router.async_write(0, hold, done);
        while (!held.try_wait()) {
            io.poll();
        }

        const double before = bench::heap_bytes();
        double seconds = bench::seconds_of([&] {
            for (std::size_t i = 0; i < count; ++i) {
                start(router, static_cast<Key>(i), done);
            }
            while (router.stats().pending <= count) {
                io.poll();
            }
        });
        bytes = (bench::heap_bytes() - before) / static_cast<double>(count);
        seconds += bench::seconds_of([&] {
            released.count_down();
            while (io.run_one() > 0 && finished <= count) {
            }
        });
        nanoseconds = 1e9 * seconds / static_cast<double>(count);
    }

    double nanoseconds = 0; ///< To submit and complete one.
    double bytes = 0;       ///< For each, while it waits.
};

/// Reads with 5% writes, 256 in flight, evenly over `key_count` keys that all fit in the cache.
class Keys {
public:
    explicit Keys(std::size_t key_count)
        : router_(io_.get_executor(), NoOpStore{}, Cache{key_count}, unbounded()),
          stream_(bench::KeySource(bench::Popularity::uniform, key_count).stream(key_count)) {}

    double nanoseconds() {
        std::size_t calls = 0;
        return 1e9 / bench::rate_in_flight(io_, stream_, 256, [&](Key key, auto done) {
                   ++calls % 20 == 0 ? router_.async_put(key, 1, done)
                                     : router_.async_get(key, done);
               });
    }

private:
    asio::io_context io_{1};
    Router router_;
    std::vector<Key> stream_;
};

inline void scaling() {
    bench::Comparison table({.name = "scaling",
                             .unit = "nanoseconds a call",
                             .contenders = {"ten times as many", "as given"},
                             .better = bench::Better::lower,
                             .rounds = 5});
    Keys million(1'000'000);
    Keys tenth(100'000);
    table.run_case("100,000 keys",
                   {[&] { return million.nanoseconds(); }, [&] { return tenth.nanoseconds(); }});

    std::string footprints;
    const auto compare = [&](const std::string& label, const auto& start) {
        table.run_case("10,000 " + label, {[&] { return Pile{100'000, start}.nanoseconds; },
                                           [&] { return Pile{10'000, start}.nanoseconds; }});
        footprints += "bytes for each of 100,000 " + label + ": " +
                      std::to_string(std::lround(Pile{100'000, start}.bytes)) + '\n';
    };
    compare("reads waiting on one key",
            [](Router& router, Key /*key*/, const auto& done) { router.async_get(0, done); });
    compare("writes queued on one key",
            [](Router& router, Key /*key*/, const auto& done) { router.async_put(0, 1, done); });
    compare("writes queued on a key each",
            [](Router& router, Key key, const auto& done) { router.async_put(key, 1, done); });
    std::cout << footprints;
    table.finish();
}

} // namespace router_bench
