#pragma once

#include "service/client.hpp"
#include "service/database.hpp"
#include "service/stores.hpp"

#include <serial_router/serial_router.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace service {

/// SerialRouter. It runs on threads of its own for blocking calls, and otherwise on the context.
template <class Key, class Cache>
class RouterClient final : public Client {
public:
    template <class Source>
    RouterClient(const Setup& setup, Source cache)
        : table_(setup.table), own_database_(setup.database) {
        // One router needs no second delete, and cache-aside makes none.
        const serial_router::Options options{.ttl = ttl,
                                             .second_delete_after =
                                                 std::chrono::milliseconds::max(),
                                             .workers = setup.writers};
        if (setup.blocking) {
            router_.emplace(open_store<Key>(setup.database), std::move(cache), options);
        } else {
            router_.emplace(io.get_executor(), open_store<Key>(setup.database), std::move(cache),
                            options);
        }
    }

    Row call(const Request& request) override {
        const Key& key = table_.key<Key>(request.keys);
        switch (request.call) {
        case Call::get: return router_->get(key);
        case Call::refresh: return router_->refresh(key);
        case Call::get_many:
            bench::keep(router_->get_many(table_.many_keys<Key>(request.keys)));
            break;
        case Call::put: router_->put(key, table_.value(request.stamp)); break;
        case Call::erase: router_->erase(key); break;
        case Call::update: router_->update(key, table_.change(request.stamp)); break;
        case Call::write: router_->write(key, statement(request)); break;
        case Call::guard: {
            auto guard = router_->begin_write(key);
            own_database_.save(key, table_.value(request.stamp));
            guard.committed();
            break;
        }
        case Call::invalidate: router_->invalidate(key); break;
        case Call::invalidate_all: router_->invalidate_all(); break;
        }
        return {};
    }

    void start(Caller& caller) override {
        const Request& request = caller.request;
        const Key& key = table_.key<Key>(request.keys);
        const Done done{&io, &caller};
        switch (request.call) {
        case Call::get: router_->async_get(key, done); break;
        case Call::refresh: router_->async_refresh(key, done); break;
        case Call::get_many:
            router_->async_get_many(table_.many_keys<Key>(request.keys), done);
            break;
        case Call::put: router_->async_put(key, table_.value(request.stamp), done); break;
        case Call::erase: router_->async_erase(key, done); break;
        case Call::update: router_->async_update(key, table_.change(request.stamp), done); break;
        case Call::write: router_->async_write(key, statement(request), done); break;
        case Call::guard: start_guarded(key, done); break;
        case Call::invalidate: router_->async_invalidate(key, done); break;
        case Call::invalidate_all: router_->async_invalidate_all(done); break;
        }
    }

    /// The rarer calls resume the coroutine from a callback, as cache-aside's do.
    asio::awaitable<Row> await(Request request) override {
        return request.call == Call::get   ? await_get(request)
               : request.call == Call::put ? await_put(request)
                                           : Client::await(request);
    }

    [[nodiscard]] bool busy() const override { return router_->stats().active_keys > 0; }

private:
    struct Done {
        using executor_type = asio::io_context::executor_type;

        [[nodiscard]] executor_type get_executor() const noexcept { return io->get_executor(); }

        void operator()(const std::exception_ptr& error, Row row) const {
            caller->finish(error, std::move(row));
        }

        void operator()(const std::exception_ptr& error, const auto& result) const {
            bench::keep(result);
            caller->finish(error, {});
        }

        asio::io_context* io;
        Caller* caller;
    };

    [[nodiscard]] auto statement(const Request& request) const {
        return [this, request](serial_router::SqlTransaction& transaction) {
            transaction.execute("UPDATE items SET value = ? WHERE id = ?",
                                table_.value(request.stamp), table_.key<Key>(request.keys));
        };
    }

    void start_guarded(const Key& key, Done done) {
        using Guard = serial_router::WriteGuard<Key>;
        const auto write = [this, &key, done](const std::exception_ptr& error, Guard guard) {
            if (error) {
                done(error, Row{});
                return;
            }
            asio::post(threads_, [this, &key, done, guard = std::move(guard)]() mutable {
                own_database_.save(key, table_.value(done.caller->request.stamp));
                guard.async_committed(done);
            });
        };
        router_->async_begin_write(key, asio::bind_executor(io, write));
    }

    asio::awaitable<Row> await_get(Request request) {
        co_return co_await router_->async_get(table_.key<Key>(request.keys), asio::use_awaitable);
    }

    asio::awaitable<Row> await_put(Request request) {
        std::string value = table_.value(request.stamp);
        co_await router_->async_put(table_.key<Key>(request.keys), std::move(value),
                                    asio::use_awaitable);
        co_return Row{};
    }

    const Table& table_;
    std::optional<
        serial_router::SerialRouter<Key, serial_router::SqlStore<Key, std::string>, Cache>>
        router_;
    /// For the writes that a guard's owner makes.
    Database own_database_;
    asio::thread_pool threads_{Database::connections};
};

} // namespace service
