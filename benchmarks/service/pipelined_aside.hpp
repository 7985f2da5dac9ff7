#pragma once

#include "service/blocking_aside.hpp"
#include "support/pipelined_postgres.hpp"
#include "support/pipelined_redis.hpp"

#include <boost/asio/steady_timer.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace service {

/// Cache-aside for asynchronous callers. Redis is pipelined, and nobody waits for a `SET`. So are
/// PostgreSQL's loads and puts; any other statement runs on the pool. Like every Asio operation, a
/// call never completes inside the function that starts it.
template <class Key, class Cache>
class PipelinedAside final : public BlockingAside<Key, Cache> {
    using Base = BlockingAside<Key, Cache>;
    using Base::cache, Base::database, Base::io, Base::remote, Base::setup;
    using Reply = std::optional<std::string>;
    using Postgres = bench::PipelinedPostgres;

public:
    template <class... CacheArgument>
    explicit PipelinedAside(const Setup& given, const CacheArgument&... arguments)
        : Base(given, arguments...), redis_(io, given.redis_port, remote ? 1 : 0) {
        if (given.database.product == Product::postgres) {
            const std::string url = given.database.url();
            loads_.emplace(io, url, sql_of(Product::postgres, Statement::select).c_str(),
                           Postgres::Statement::read, 1);
            puts_.emplace(io, url, sql_of(Product::postgres, Statement::upsert).c_str(),
                          Postgres::Statement::write, given.writers);
        }
    }

    void start(Caller& caller) override {
        switch (caller.request.call) {
        case Call::get: get(caller); break;
        case Call::get_many: get_many(caller); break;
        case Call::refresh: reload(caller); break;
        case Call::invalidate: erase(caller); break;
        case Call::invalidate_all: Base::start(caller); break;
        default: after_extra_round_trip([this, &caller] { write_and_erase(caller); });
        }
    }

    [[nodiscard]] bool busy() const override { return unawaited_ > 0; }

private:
    [[nodiscard]] const Key& key_of(const Caller& caller) const {
        return setup.table.template key<Key>(caller.request.keys);
    }

    [[nodiscard]] decltype(auto) key_text(const Caller& caller) const {
        if constexpr (std::same_as<Key, std::string>) {
            return key_of(caller);
        } else {
            return std::to_string(key_of(caller));
        }
    }

    template <class Then>
    void after_extra_round_trip(Then then) {
        if constexpr (remote) {
            if (setup.extra_round_trip) {
                redis_.send([then = std::move(then)](Reply&) mutable { then(); }, "PING");
                return;
            }
        }
        then();
    }

    void finish_soon(Caller& caller, Row row) {
        asio::post(io, [&caller, row = std::move(row)]() mutable {
            caller.finish(nullptr, std::move(row));
        });
    }

    void get(Caller& caller) {
        if constexpr (remote) {
            const auto on_reply = [this, &caller](Reply& reply) {
                if (auto entry = entry_of(std::move(reply))) {
                    caller.finish(nullptr, std::move(entry->value));
                } else {
                    reload(caller);
                }
            };
            redis_.send(on_reply, "GET", key_of(caller));
        } else if (auto entry = cache.get(key_of(caller))) {
            finish_soon(caller, std::move(entry->value));
        } else {
            reload(caller);
        }
    }

    void reload(Caller& caller) {
        after_extra_round_trip([this, &caller] {
            const auto loaded = [this, &caller](Row row) {
                Entry entry{std::move(row)};
                fill(key_of(caller), entry);
                caller.finish(nullptr, std::move(entry.value));
            };
            if (loads_) {
                loads_->send({key_text(caller).c_str()}, [loaded](std::string_view value) {
                    loaded(value.empty() ? Row{} : Row{value});
                });
            } else {
                this->off_thread([this, &caller] { return database.load(key_of(caller)); }, loaded);
            }
        });
    }

    void fill(const Key& key, const Entry& entry) {
        if constexpr (remote) {
            ++unawaited_;
            redis_.send([this](Reply&) { --unawaited_; }, "SET", key, bytes_of(entry.value), "EX",
                        std::chrono::seconds{ttl}.count());
        } else {
            cache.set(key, entry, ttl);
        }
    }

    void get_many(Caller& caller) {
        std::vector<Key> keys = setup.table.template many_keys<Key>(caller.request.keys);
        if constexpr (remote) {
            const auto on_reply = [this, &caller, keys](std::vector<Reply>& replies) {
                std::vector<std::optional<Entry>> cached;
                cached.reserve(replies.size());
                for (Reply& reply : replies) {
                    cached.push_back(entry_of(std::move(reply)));
                }
                complete(caller, {keys, std::move(cached)});
            };
            redis_.get_many(on_reply, keys);
        } else {
            auto cached = this->look_up(keys);
            complete(caller, {std::move(keys), std::move(cached)});
        }
    }

    void complete(Caller& caller, Batch<Key> batch) {
        if (batch.missing.empty()) {
            bench::keep(batch);
            finish_soon(caller, {});
            return;
        }
        after_extra_round_trip([this, &caller, batch = std::move(batch)]() mutable {
            this->off_thread(
                [this, wanted = std::move(batch)]() mutable {
                    wanted.load_missing(database);
                    return std::move(wanted);
                },
                [this, &caller](const Batch<Key>& loaded) {
                    for (const std::size_t i : loaded.missing) {
                        fill(loaded.keys[i], *loaded.entries[i]);
                    }
                    caller.finish(nullptr, {});
                });
        });
    }

    void write_and_erase(Caller& caller) {
        const Request& request = caller.request;
        const auto written = [this, &caller](const auto&) {
            erase(caller);
            erase_again_later(key_of(caller));
        };
        if (puts_ && request.call == Call::put) {
            puts_->send({key_text(caller).c_str(), setup.table.value(request.stamp).c_str()},
                        written);
        } else {
            this->off_thread(
                [this, &request] {
                    this->write(request);
                    return true;
                },
                written);
        }
    }

    void erase(Caller& caller) {
        if constexpr (remote) {
            redis_.send([&caller](Reply&) { caller.finish(nullptr, {}); }, "DEL", key_of(caller));
        } else {
            cache.erase(key_of(caller));
            finish_soon(caller, {});
        }
    }

    void erase_again_later(const Key& key) {
        if constexpr (remote) {
            if (setup.second_delete_after) {
                ++unawaited_;
                const auto timer =
                    std::make_shared<asio::steady_timer>(io, *setup.second_delete_after);
                timer->async_wait([this, timer, key](boost::system::error_code) {
                    redis_.send([this](Reply&) { --unawaited_; }, "DEL", key);
                });
            }
        }
    }

    bench::PipelinedRedis redis_;
    std::optional<Postgres> loads_;
    std::optional<Postgres> puts_;
    std::size_t unawaited_ = 0;
};

} // namespace service
