#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/adapters/detail/redis/client.hpp>
#include <serial_router/adapters/detail/redis/commands.hpp>
#include <serial_router/adapters/detail/redis/entry_format.hpp>
#include <serial_router/adapters/detail/redis/key_space.hpp>
#include <serial_router/adapters/detail/redis/scripts.hpp>
#include <serial_router/adapters/detail/redis/shared_link.hpp>
#include <serial_router/adapters/redis_options.hpp>
#include <serial_router/codec.hpp>
#include <serial_router/entry.hpp>
#include <serial_router/event.hpp>
#include <serial_router/key_codec.hpp>
#include <serial_router/shared_cache.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router {

/// One connection for the caches of several routers. Copies refer to the same connection, and each
/// cache keeps it alive. It is open while at least one of their routers runs.
class RedisConnection {
public:
    /// Does its I/O on a thread of its own. Throws as `RedisCache` does.
    explicit RedisConnection(std::string_view url, const RedisOptions& options = {})
        : shared_(std::make_shared<Shared>(detail::redis::Settings(url, options))) {}

private:
    template <class Key, class Value>
    friend class RedisCache;

    using Shared = detail::redis::SharedLink;
    std::shared_ptr<const Shared> shared_;
};

/// A `SharedCache` in Redis 7.0 or later, or Valkey, for one router. Routers whose caches have the
/// same server, database and `name` share their entries.
///
/// A call that fails throws `Error` with `errc::cache_unavailable`: within `cache_timeout`, and at
/// once while the server is known to be down. No command is sent twice. A span must stay valid
/// until its call completes.
template <class Key, class Value>
class RedisCache {
    static_assert(Encodable<Value>, "an sr::Codec needs version, encode and decode");

public:
    static constexpr bool thread_safe = true;

    /// `url` is `redis[s]://[[user]:password@]host[:port][/database]`. Throws
    /// `std::invalid_argument` for a bad URL, name or option. Connects in `attach`, on the router's
    /// executor.
    RedisCache(std::string_view url, std::string_view name, const RedisOptions& options = {})
        : key_space_(name),
          client_(std::make_unique<detail::redis::Client>(detail::redis::Settings(url, options))) {}

    RedisCache(const RedisConnection& connection, std::string_view name)
        : key_space_(name), client_(std::make_unique<detail::redis::Client>(connection.shared_)) {}

    void attach(const AdapterContext& context) {
        client_->attach(context);
        report_ = context.report;
    }

    void detach() noexcept { client_->detach(); }

    boost::asio::awaitable<std::vector<std::optional<Entry<Value>>>>
    get_many(std::span<const Key> keys) {
        using detail::redis::Holding;
        const auto call = detail::redis::read_call(batch_of(keys).keys);
        co_await client_->send(call);
        std::vector<std::optional<Entry<Value>>> entries(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (call->reply.is_null(i)) {
                continue;
            }
            const std::string_view held = call->reply[i];
            const Holding holding = detail::redis::classify(held, call->epoch);
            std::exception_ptr error;
            if (holding == Holding::entry) {
                entries[i] = decode(held, error);
            }
            if (!entries[i] && holding != Holding::no_entry) {
                report(EventKind::unreadable_entry,
                       "a Redis entry is damaged, or of another format or codec version", error);
            }
        }
        co_return entries;
    }

    boost::asio::awaitable<std::vector<LeaseReply<Value>>> lease(std::span<const Claim<Key>> claims,
                                                                 std::chrono::milliseconds ttl) {
        const auto call = lease_call(claims, ttl, "0");
        co_await client_->send(call);
        std::vector<LeaseReply<Value>> replies(claims.size());
        std::vector<std::size_t> unreadable;
        for (std::size_t i = 0; i < claims.size(); ++i) {
            std::exception_ptr reported_by_get_many;
            if (call->reply[i].size() < detail::redis::entry_head_size) {
                replies[i].status = lease_status(call->reply[i]);
            } else if (auto entry = decode(call->reply[i], reported_by_get_many)) {
                replies[i] = {LeaseStatus::cached, std::move(*entry)};
            } else {
                unreadable.push_back(i);
            }
        }
        if (unreadable.empty()) {
            co_return replies;
        }
        // Only the client can tell that an entry is unreadable. The tokens of these keys are still
        // unused, and to drop whatever entry they hold by now is always safe.
        std::vector<Claim<Key>> unserved;
        unserved.reserve(unreadable.size());
        for (const std::size_t i : unreadable) {
            unserved.push_back(claims[i]);
        }
        const auto takeover = lease_call(unserved, ttl, "1");
        takeover->deadline = call->deadline;
        co_await client_->send(takeover);
        for (std::size_t i = 0; i < unreadable.size(); ++i) {
            replies[unreadable[i]].status = lease_status(takeover->reply[i]);
        }
        co_return replies;
    }

    boost::asio::awaitable<void> renew(std::span<const Claim<Key>> claims,
                                       std::chrono::milliseconds ttl) {
        return client_->run(script_call(detail::redis::scripts::renew(), batch_of(claims),
                                        {detail::redis::ttl_text(ttl)}));
    }

    boost::asio::awaitable<void> release(std::span<const Claim<Key>> claims) {
        return client_->run(script_call(detail::redis::scripts::release(), batch_of(claims)));
    }

    /// A value is accepted but not kept if it is too large, its codec throws or Redis is full. An
    /// entry lives at most 30 days.
    boost::asio::awaitable<std::vector<bool>> fill(std::span<const Fill<Key, Value>> fills) {
        using detail::redis::scripts::FillCode;
        const auto call = script_call(detail::redis::scripts::fill(), batch_of(fills));
        call->expected_size = fills.size();
        co_await client_->send(call);
        std::vector<bool> accepted(fills.size());
        bool full = false;
        for (std::size_t i = 0; i < fills.size(); ++i) {
            const bool dropped = is(call->reply[i], FillCode::accepted_but_full);
            accepted[i] = dropped || is(call->reply[i], FillCode::accepted);
            full = full || dropped;
        }
        if (full) {
            report(EventKind::cache_error, "Redis is at maxmemory, so new values are not cached");
        }
        co_return accepted;
    }

    boost::asio::awaitable<void> mark(std::span<const Claim<Key>> claims,
                                      std::chrono::milliseconds ttl) {
        return client_->run(script_call(detail::redis::scripts::mark(), batch_of(claims),
                                        {detail::redis::ttl_text(ttl)}));
    }

    boost::asio::awaitable<void> unmark(std::span<const Claim<Key>> claims) {
        return client_->run(script_call(detail::redis::scripts::unmark(), batch_of(claims)));
    }

    boost::asio::awaitable<void> erase_many(std::span<const Key> keys) {
        return client_->run(script_call(detail::redis::scripts::erase(), batch_of(keys)));
    }

    /// Drops every entry and lease of this name, and leaves marks. It walks the whole database in
    /// short steps, each of which has `cache_timeout`.
    boost::asio::awaitable<void> clear() { return client_->erase_matching(key_space_.pattern()); }

private:
    using Batch = detail::redis::Batch;

    template <class Item>
    [[nodiscard]] Batch batch_of(std::span<const Item> items) const {
        Batch batch;
        key_space_.reserve(items.size(), batch.keys);
        for (const Item& item : items) {
            add(item, batch);
        }
        return batch;
    }

    void add(const Key& key, Batch& batch) const { key_space_.push(key, batch.keys); }

    void add(const Claim<Key>& claim, Batch& batch) const {
        add(claim.key, batch);
        batch.push_token(claim.token);
    }

    void add(const Fill<Key, Value>& fill, Batch& batch) const {
        add(fill.key, batch);
        batch.push_token(fill.token);
        batch.arguments.push(detail::redis::ttl_text(fill.ttl));
        batch.arguments.push_written([&](std::string& out) {
            const std::size_t start = out.size();
            if (fill.ttl.count() <= 0 || !encode(fill.entry, out)) {
                out.resize(start);
            }
        });
    }

    /// One bad value must not fail the rest of its batch.
    [[nodiscard]] bool encode(const Entry<Value>& entry, std::string& out) const {
        try {
            if (detail::redis::append_body(entry, client_->max_value_size(), out)) {
                return true;
            }
            report(EventKind::oversized_value,
                   "a value is not cached: it is larger than max_value_size, " +
                       std::to_string(client_->max_value_size()) + " bytes");
        } catch (...) {
            report(EventKind::cache_error, "a value is not cached: its codec threw",
                   std::current_exception());
        }
        return false;
    }

    [[nodiscard]] static std::optional<Entry<Value>> decode(std::string_view held,
                                                            std::exception_ptr& error) {
        try {
            return detail::redis::decode_body<Value>(held.substr(detail::redis::entry_head_size));
        } catch (...) {
            error = std::current_exception();
            return std::nullopt;
        }
    }

    [[nodiscard]] detail::redis::CallPtr lease_call(std::span<const Claim<Key>> claims,
                                                    std::chrono::milliseconds ttl,
                                                    std::string_view replace_entries) const {
        auto call = script_call(detail::redis::scripts::lease(), batch_of(claims),
                                {detail::redis::ttl_text(ttl), replace_entries});
        call->expected_size = claims.size();
        return call;
    }

    [[nodiscard]] LeaseStatus lease_status(std::string_view answer) const {
        using detail::redis::scripts::LeaseCode;
        if (is(answer, LeaseCode::granted_over_other_type)) {
            report(EventKind::unreadable_entry, "a Redis key of another type was replaced");
            return LeaseStatus::granted;
        }
        if (is(answer, LeaseCode::granted)) {
            return LeaseStatus::granted;
        }
        return is(answer, LeaseCode::leased) ? LeaseStatus::leased : LeaseStatus::marked;
    }

    void report(EventKind kind, std::string message, std::exception_ptr error = nullptr) const {
        if (report_) {
            report_({kind, std::move(message), std::move(error)});
        }
    }

    detail::redis::KeySpace key_space_;
    std::unique_ptr<detail::redis::Client> client_;
    std::function<void(const Event&)> report_;
};

} // namespace serial_router
