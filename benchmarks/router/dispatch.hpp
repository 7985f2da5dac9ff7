#pragma once

// Async writes to a store that does nothing. Every contender orders each key's writes, calls the
// store off the client's thread, deletes the cache entry, and completes on the client's context.

#include "rivals/classic.hpp"
#include "support/comparison.hpp"
#include "support/in_flight.hpp"
#include "support/keys.hpp"

#include <serial_router/serial_router.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace router_bench {

namespace asio = boost::asio;
namespace sr = serial_router;
using Key = std::int64_t;
using Cache = sr::MemoryCache<Key, int>;

struct NoOpStore {
    using value_type = int;
    static constexpr bool thread_safe = true;

    static std::optional<int> load(const Key& /*key*/) { return std::nullopt; }
    static void save(const Key& /*key*/, const int& value) { bench::keep(value); }
};

using Router = sr::SerialRouter<Key, NoOpStore, Cache>;

class TenStrands {
public:
    explicit TenStrands(std::size_t threads) : pool_(threads) {
        std::generate_n(std::back_inserter(strands_), 10,
                        [this] { return asio::make_strand(pool_); });
    }

    void async_put(Key key, int value, auto done) {
        asio::post(strands_[sr::KeyHash<Key>{}(key) % strands_.size()], [this, key, value, done] {
            NoOpStore::save(key, value);
            cache_.erase(key);
            asio::post(asio::append(done, std::exception_ptr()));
        });
    }

private:
    Cache cache_;
    asio::thread_pool pool_;
    std::vector<asio::strand<asio::thread_pool::executor_type>> strands_;
};

inline void queue_dispatch() {
    bench::Comparison table(
        {.name = "queue_dispatch",
         .unit = "million writes a second",
         .contenders = {"SerialRouter", "strands, 10 threads", "strands, 2 threads", "classic"}});
    asio::io_context io(1);
    Router router(io.get_executor(), NoOpStore{}, Cache{});
    TenStrands on_ten(10);
    TenStrands on_two(2);
    NoOpStore store;
    Cache cache;
    rivals::Classic<Key, NoOpStore, Cache> classic(store, cache);

    for (const auto popularity : {bench::Popularity::uniform, bench::Popularity::zipf}) {
        const auto keys = bench::KeySource(popularity, 100'000).stream(150'000);
        for (const std::size_t window : {256U, 4096U}) {
            const auto round = [&](auto start) -> bench::Round {
                return [&, start] { return bench::rate_in_flight(io, keys, window, start) / 1e6; };
            };
            const auto puts_on = [&](auto& contender) {
                return round(
                    [&contender](Key key, auto done) { contender.async_put(key, 1, done); });
            };
            table.run_case(
                to_string(popularity) + ", " + std::to_string(window) + " in flight",
                {puts_on(router), puts_on(on_ten), puts_on(on_two), round([&](Key key, auto done) {
                     classic.async_put(key, 1, [done](std::exception_ptr error) {
                         asio::post(asio::append(done, std::move(error)));
                     });
                 })});
        }
    }
    table.finish();
}

} // namespace router_bench
