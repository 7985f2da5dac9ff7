#include "shared_router.hpp"

#include <atomic>
#include <future>
#include <latch>
#include <thread>

namespace {

bool fails_with(sr::errc code, Router& router) {
    try {
        borrower_get(router, 1'000);
    } catch (const sr::Error& error) {
        return error.code() == code;
    }
    return false;
}

bool both_read_at_once(Router& router) {
    constexpr long reads = 200'000;
    std::atomic<bool> right = true;
    std::latch start{2};
    const auto read_through = [&](auto get) {
        return std::jthread{[&, get] {
            start.arrive_and_wait();
            for (long count = 0; count < reads; ++count) {
                if (get(router, 3) != 9) {
                    right = false;
                }
            }
        }};
    };
    {
        const auto ours = read_through([](Router& own, long key) { return own.get(key).value(); });
        const auto theirs = read_through(borrower_get);
    }
    const sr::Stats stats = router.stats();
    return right && stats.hits + stats.misses == 2 * reads;
}

bool borrower_knows_the_routers_thread(Router& router) {
    std::promise<bool> refused;
    router.async_get(4, [&](const std::exception_ptr&, std::optional<long>) {
        refused.set_value(fails_with(sr::errc::would_deadlock, router));
    });
    return refused.get_future().get();
}

} // namespace

/// Gives what went wrong, or null.
[[gnu::visibility("default")]] const char* share_a_router() {
    Router router{Squares{}, sr::MemoryCache<long, long>{}};
    if (!both_read_at_once(router)) {
        return "reads from two libraries were wrong or miscounted";
    }
    if (!borrower_knows_the_routers_thread(router)) {
        return "the other library made a blocking call on the router's thread";
    }
    router.close();
    return fails_with(sr::errc::closed, router) ? nullptr
                                                : "the other library's error was not known";
}
