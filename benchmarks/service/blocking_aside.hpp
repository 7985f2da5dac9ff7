#pragma once

#include "service/blocking_redis.hpp"
#include "service/client.hpp"
#include "service/database.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace service {

/// The keys of a `get_many`, and what is known of them.
template <class Key>
struct Batch {
    Batch(std::vector<Key> wanted, std::vector<std::optional<Entry>> cached)
        : keys(std::move(wanted)), entries(std::move(cached)) {
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (!entries[i]) {
                missing.push_back(i);
            }
        }
    }

    void load_missing(Database& database) {
        std::vector<Parameter> wanted;
        wanted.reserve(missing.size());
        for (const std::size_t i : missing) {
            wanted.emplace_back(keys[i]);
        }
        for (std::size_t i = 0; Row & row : database.load_many(wanted)) {
            entries[missing[i++]] = Entry{std::move(row)};
        }
    }

    std::vector<Key> keys;
    std::vector<std::optional<Entry>> entries;
    std::vector<std::size_t> missing;
};

/// Cache-aside on the caller's thread. An asynchronous caller has the whole call run on a pool.
template <class Key, class Cache>
class BlockingAside : public Client {
public:
    template <class... CacheArgument>
    explicit BlockingAside(const Setup& given, const CacheArgument&... arguments)
        : setup(given), cache(arguments...), database(given.database) {}

    Row call(const Request& request) override {
        const Key& key = setup.table.key<Key>(request.keys);
        switch (request.call) {
        case Call::get:
            if (auto entry = cache.get(key)) {
                return std::move(entry->value);
            }
            pay_for_lease();
            return reload(key);
        case Call::refresh: pay_for_mark(); return reload(key);
        case Call::get_many: get_many(setup.table.many_keys<Key>(request.keys)); break;
        case Call::invalidate: cache.erase(key); break;
        case Call::invalidate_all: cache.clear(); break;
        default:
            pay_for_mark();
            write(request);
            cache.erase(key);
        }
        return {};
    }

    void start(Caller& caller) override {
        off_thread([this, &caller] { return call(caller.request); },
                   [&caller](Row row) { caller.finish(nullptr, std::move(row)); });
    }

    [[nodiscard]] bool busy() const override { return false; }

protected:
    static constexpr bool remote = requires(Cache& redis) { redis.ping(); };

    /// Runs `work()` on the pool, then `then(result)` on the context.
    template <class Work, class Then>
    void off_thread(Work work, Then then) {
        asio::post(threads_, [this, work = std::move(work), then = std::move(then)]() mutable {
            asio::post(io, [result = work(), then = std::move(then)]() mutable {
                then(std::move(result));
            });
        });
    }

    void write(const Request& request) {
        const Key& key = setup.table.key<Key>(request.keys);
        if (request.call == Call::erase) {
            database.erase(key);
        } else if (request.call == Call::update) {
            database.modify(key, setup.table.change(request.stamp));
        } else if (request.call == Call::write) {
            database.transact([&](Connection& db) {
                db.run_one(Statement::update, {setup.table.value(request.stamp), key});
            });
        } else {
            database.save(key, setup.table.value(request.stamp));
        }
    }

    std::vector<std::optional<Entry>> look_up(const std::vector<Key>& keys) {
        if constexpr (remote) {
            return cache.get_many(keys);
        } else {
            std::vector<std::optional<Entry>> entries;
            entries.reserve(keys.size());
            for (const Key& key : keys) {
                entries.push_back(cache.get(key));
            }
            return entries;
        }
    }

    Setup setup;
    Cache cache;
    Database database;

private:
    void pay_for_mark() {
        if constexpr (remote) {
            if (setup.extra_round_trip) {
                cache.ping();
            }
        }
    }

    void pay_for_lease() {
        if (setup.cache == CacheKind::redis) {
            pay_for_mark();
        }
    }

    Row reload(const Key& key) {
        Entry entry{database.load(key)};
        cache.set(key, entry, ttl);
        return std::move(entry.value);
    }

    void get_many(std::vector<Key> keys) {
        auto cached = look_up(keys);
        Batch<Key> batch{std::move(keys), std::move(cached)};
        if (!batch.missing.empty()) {
            pay_for_lease();
            batch.load_missing(database);
            if constexpr (remote) {
                cache.set_many(batch.keys, batch.entries, batch.missing, ttl);
            } else {
                for (const std::size_t i : batch.missing) {
                    cache.set(batch.keys[i], *batch.entries[i], ttl);
                }
            }
        }
        bench::keep(batch);
    }

    /// As many as a router has workers: for the store, and for a cache that blocks.
    asio::thread_pool threads_{Database::connections + (setup.cache == CacheKind::plain ? 10 : 0)};
};

} // namespace service
