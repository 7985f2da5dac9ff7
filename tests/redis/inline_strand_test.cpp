#include <serial_router/adapters/detail/redis/inline_strand.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

boost::asio::any_io_executor strand_on(boost::asio::io_context& context) {
    namespace redis = serial_router::detail::redis;
    return redis::InlineStrand(std::make_shared<redis::TurnQueue>(context.get_executor()));
}

} // namespace

TEST_CASE("a strand runs one function at a time, each thread's in order") {
    boost::asio::io_context context;
    const auto strand = strand_on(context);
    constexpr int count = 5'000;
    std::array<int, 3> done{};
    std::atomic<int> running = 0;
    std::atomic<int> faults = 0;
    {
        std::vector<std::jthread> threads;
        threads.reserve(done.size());
        for (int& own : done) {
            threads.emplace_back([&] {
                for (int i = 0; i < count; ++i) {
                    const auto step = [&, i] {
                        faults += ++running == 1 && own++ == i ? 0 : 1;
                        if (i % 256 == 0) {
                            std::this_thread::yield();
                        }
                        --running;
                    };
                    i % 2 == 0 ? boost::asio::dispatch(strand, step)
                               : boost::asio::post(strand, step);
                }
            });
        }
    }
    context.run();
    CHECK(faults == 0);
    CHECK(done == std::array{count, count, count});
}

TEST_CASE("a busy strand lets other work run, and survives a function that throws") {
    boost::asio::io_context context;
    const auto strand = strand_on(context);
    bool stopped = false;
    std::function<void()> spin = [&] {
        if (!stopped) {
            boost::asio::post(strand, spin);
        }
    };
    boost::asio::post(strand, spin);
    boost::asio::post(context, [&] { stopped = true; });
    context.run();

    bool ran = false;
    boost::asio::post(strand, [] { throw std::range_error("thrown"); });
    boost::asio::post(strand, [&] { ran = true; });
    context.restart();
    CHECK_THROWS_AS(context.run(), std::range_error);
    context.run();
    CHECK(ran);
}

TEST_CASE("a turn's tail runs once the strand is free, and only if the executor began the turn") {
    namespace redis = serial_router::detail::redis;
    boost::asio::io_context context;
    const auto turns = std::make_shared<redis::TurnQueue>(context.get_executor());
    std::vector<int> order;
    const auto tail = [&] {
        turns->run([&] { order.push_back(turns->has_room_for_tail() ? -1 : 2); },
                   redis::Start::nested);
        order.push_back(3);
    };
    turns->run(
        [&] {
            REQUIRE(turns->has_room_for_tail());
            turns->set_tail(tail);
            order.push_back(turns->has_room_for_tail() ? -1 : 1);
        },
        redis::Start::later);
    context.run();
    CHECK(order == std::vector{1, 2, 3});
}

TEST_CASE("functions that wait in a strand are destroyed with its context") {
    const auto owned = std::make_shared<int>();
    {
        boost::asio::io_context context;
        const auto strand = strand_on(context);
        boost::asio::post(strand, [strand, owned] {});
        CHECK(owned.use_count() == 2);
    }
    CHECK(owned.use_count() == 1);
}
