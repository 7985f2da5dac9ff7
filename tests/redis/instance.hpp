#pragma once

#include "hosted_cache.hpp"
#include "support/rig.hpp"

#include <cstdint>
#include <future>
#include <optional>
#include <string>

namespace redis_tests {

using rig::Op;
using rig::Row;
using rig::timeless;

/// One instance of a service: a router with a link of its own to the store.
struct Member {
    using Cache = sr::RedisCache<long, int>;

    Member(const rig::Store& rows, const std::string& url, const sr::Options& options,
           const sr::RedisOptions& redis_options = {})
        : store(rows.connect()), router(store, Cache(url, "stock", redis_options), options) {}

    std::future<Row> start_get(long key) { return router.async_get(key, rig::later); }

    /// Waits for fills and deletes.
    void await_idle() const {
        REQUIRE(eventually([&] { return router.stats().active_keys == 0; }));
    }

    /// Reads until the cache answers, and gives that answer.
    Row await_hit(long key) {
        Row row;
        REQUIRE(eventually([&] {
            const auto hits = router.stats().hits;
            row = router.get(key);
            return router.stats().hits > hits;
        }));
        return row;
    }

    rig::Store store;
    sr::SerialRouter<long, rig::Store, Cache> router;
};

struct ProxyFirst {
    explicit ProxyFirst(std::uint16_t port) : link(port) {}

    support::Proxy link;
};

/// A member that reaches one Redis through a proxy of its own.
struct Instance : ProxyFirst, Member {
    Instance(const rig::Store& rows, const RedisServer& redis, const sr::Options& options,
             const sr::RedisOptions& redis_options = {})
        : ProxyFirst(redis.port()),
          Member(rows, RedisServer::url(link.port()), options, redis_options) {}
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;

    ~Instance() {
        store.heal();
        link.cut();
        router.close();
    }

    /// From now on Redis hears as little of it as of a process that was killed.
    void die() { link.cut(); }
};

/// Two instances on one Redis and one store, in which key 1 has a stock of 10.
struct Service {
    explicit Service(const sr::Options& options = timeless()) : Service(options, options) {}
    Service(const sr::Options& of_a, const sr::Options& of_b)
        : a(rows, redis, of_a), b(rows, redis, of_b) {}

    [[nodiscard]] std::size_t loads() const {
        return a.store.calls(Op::load) + b.store.calls(Op::load);
    }

    RedisServer redis;
    rig::Store rows{{1, 10}};
    Instance a;
    Instance b;
};

} // namespace redis_tests
