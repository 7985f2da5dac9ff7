#include "support/rig.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>

namespace rig {

namespace {

using LocalRouter = Rig<Memory>::Router;

void rethrow(const std::exception_ptr& error) {
    if (error) {
        std::rethrow_exception(error);
    }
}

} // namespace

TEST_CASE("a handler runs on its own executor, which is kept busy until then", "[asio]") {
    Rig<Memory> rig;
    rig.warm(1);
    asio::io_context io;
    const auto strand = asio::make_strand(io);
    std::vector<Row> rows;
    const auto handler = [&](const std::exception_ptr& error, Row row) {
        CHECK((!error && strand.running_in_this_thread()));
        rows.push_back(row);
    };
    rig.router.async_get(1, asio::bind_executor(strand, handler)); // a hit
    rig.router.async_get(2, asio::bind_executor(strand, handler));
    CHECK(rows.empty());
    io.run();
    CHECK(rows == std::vector<Row>{10, std::nullopt});
}

TEST_CASE("on the caller's executor, coroutines work and the store runs elsewhere", "[asio]") {
    asio::io_context io;
    LocalRouter router(io.get_executor(), Store{}, Memory{}, timeless());
    router.put(1, 10); // needs nobody to run the executor, and does not stop it
    bool store_ran_on_executor = true;
    Row seen;
    const auto session = [&]() -> asio::awaitable<void> {
        auto change = [&, owned = std::make_unique<int>(1)](Row stock) {
            store_ran_on_executor = io.get_executor().running_in_this_thread();
            return stock.value() - *owned;
        };
        co_await router.async_update(1, std::move(change), asio::use_awaitable);
        seen = co_await router.async_get(1, asio::use_awaitable);
        CHECK(error_of([&] { router.put(1, 0); }) == sr::errc::would_deadlock);
    };
    asio::co_spawn(io, session(), &rethrow);
    io.run();
    CHECK(seen == 9);
    CHECK_FALSE(store_ran_on_executor);
}

TEST_CASE("a deferred call does nothing until it is started", "[asio]") {
    Rig<Memory> rig;
    auto write = rig.router.async_put(1, 9, asio::deferred);
    CHECK(rig.router.get(1) == 10);
    std::move(write)(later).get();
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("a blocking call on a thread that the router needs is refused", "[asio]") {
    Rig<Memory> rig;
    const auto blocks = [&] { return error_of([&] { rig.router.put(2, 0); }); };
    CHECK(rig.router.write(1, [&](auto&) { return blocks(); }).value == sr::errc::would_deadlock);

    std::promise<boost::system::error_code> in_handler;
    rig.router.async_get(1,
                         [&](const std::exception_ptr&, Row) { in_handler.set_value(blocks()); });
    CHECK(in_handler.get_future().get() == sr::errc::would_deadlock);
    CHECK(rig.store.writes().empty());
}

TEST_CASE("cancellation ends a read or a queued write, but not a running write", "[asio]") {
    Rig<Memory> rig;
    asio::io_context io;
    std::array<asio::cancellation_signal, 3> signals;
    std::array<boost::system::error_code, 3> errors;
    const auto handler = [&](std::size_t i) {
        return asio::bind_cancellation_slot(
            signals.at(i).slot(),
            asio::bind_executor(io, [&, i](const std::exception_ptr& error, auto) {
                errors.at(i) = error_of([&] { rethrow(error); });
            }));
    };
    const auto hold = rig.store.hold_before(Op::write);
    rig.router.async_put(1, 9, handler(0));
    hold.wait();
    rig.router.async_put(1, 8, handler(1));
    rig.router.async_get(1, handler(2));
    for (auto& signal : signals) {
        signal.emit(asio::cancellation_type::terminal);
        signal.emit(asio::cancellation_type::terminal);
    }
    rig.await_pending(1);
    hold.release();
    io.run();
    CHECK_FALSE(errors[0]);
    CHECK(errors[1] == asio::error::operation_aborted);
    CHECK(errors[2] == asio::error::operation_aborted);
    CHECK(std::ranges::none_of(signals, [](auto& signal) { return signal.slot().has_handler(); }));
    CHECK(rig.router.get(1) == 9);
}

TEST_CASE("a handler that throws costs no other handler its turn", "[asio]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_before(Op::load);
    rig.router.async_get(1, [](const std::exception_ptr&, Row) { throw std::range_error("oops"); });
    auto other = rig.router.async_get(1, later);
    rig.await_pending(2);
    hold.release();
    CHECK(other.get() == 10);
    CHECK(rig.events.count(sr::EventKind::handler_threw) == 1);
}

TEST_CASE("a handler may destroy the router, whose other work still finishes", "[asio]") {
    Store store{{1, 10}};
    auto cache = std::make_shared<Memory>();
    const std::weak_ptr<Memory> adapter = cache;
    auto router = std::make_unique<LocalRouter>(store, std::move(cache), timeless());
    const auto hold = store.hold_before(Op::write);
    SECTION("idle") {}
    SECTION("with a write in the store") {
        (void)router->async_put(2, 20, later);
        hold.wait();
    }
    std::promise<void> destroyed;
    router->async_get(1, [&](const std::exception_ptr&, Row) {
        router.reset();
        destroyed.set_value();
    });
    destroyed.get_future().get();
    hold.release();
    CHECK(eventually([&] { return adapter.expired(); }));
    CHECK(store.writes().size() == hold.hits());
}

TEST_CASE("destroying the caller's context frees parked handlers, and the router they own",
          "[asio]") {
    std::weak_ptr<LocalRouter> watch;
    Shared cache;
    std::optional<Rig<Shared>::Router> survivor;
    {
        asio::io_context io;
        auto router = std::make_shared<LocalRouter>(io.get_executor(), Store{}, Memory{});
        watch = router;
        router->async_put(1, 1,
                          [router](const std::exception_ptr&, sr::WriteResult<void>) { FAIL(); });

        cache.lease(std::array{sr::Claim<long>{1, {1, 1}}}, 1h); // parks the read for good
        survivor.emplace(asio::make_strand(io), Store{}, cache, timeless());
        survivor->async_get(1, [router](const std::exception_ptr&, Row) { FAIL(); });
        CHECK(error_of([&] { survivor->get(1, 1ms); }) == sr::errc::timed_out);
    }
    CHECK(watch.expired());
    CHECK(error_of([&] { survivor->get(1); }) == sr::errc::closed);
}

TEST_CASE("a handler's context may end before its call, whose write still runs", "[asio]") {
    Rig<Memory> rig;
    const auto hold = rig.store.hold_before(Op::write);
    const auto owned_by_handlers = std::make_shared<int>();
    {
        const auto io = std::make_unique<asio::io_context>();
        const auto handler = [&] {
            return asio::bind_executor(
                *io, [owned_by_handlers](const std::exception_ptr&, auto) { FAIL(); });
        };
        rig.router.async_put(1, 9, handler());
        hold.wait();
        rig.router.async_update(1, &decrement, handler());
        rig.router.async_get(1, handler());
    }
    CHECK(owned_by_handlers.use_count() == 1);
    hold.release();
    CHECK(rig.router.get(1) == 8);
}

} // namespace rig
