#include <serial_router/detail/striped_counter.hpp>

#include <catch2/catch_test_macros.hpp>

#include <latch>
#include <thread>
#include <vector>

namespace memory_test {
namespace {

using serial_router::detail::StripedCounter;
using serial_router::detail::ThreadNumbers;

TEST_CASE("StripedCounter is exact across threads, also after they end") {
    constexpr int thread_count = 40; // More than one block of stripes.
    StripedCounter counter;
    for (int wave = 0; wave < 2; ++wave) {
        std::latch all_counting{thread_count};
        std::vector<std::jthread> threads(thread_count);
        for (auto& thread : threads) {
            thread = std::jthread{[&] {
                counter.add(5);
                all_counting.arrive_and_wait();
                for (int step = 0; step < 10'000; ++step) {
                    counter.add();
                }
            }};
        }
    }
    CHECK(counter.total() == std::uint64_t{2} * thread_count * 10'005);
}

TEST_CASE("A thread's number goes to a later thread") {
    const auto number_of_a_new_thread = [] {
        std::size_t number = ThreadNumbers::none;
        std::jthread{[&number] { number = ThreadNumbers::claim(); }}.join();
        return number;
    };
    const std::size_t first = number_of_a_new_thread();
    CHECK(first != ThreadNumbers::none);
    CHECK(number_of_a_new_thread() == first);
}

TEST_CASE("StripedCounter counts a thread that has already given up its number") {
    static StripedCounter counter;
    static std::size_t number_at_exit = 0;
    struct CountsAtExit { // NOLINT(cppcoreguidelines-special-member-functions)
        ~CountsAtExit() {
            counter.add(2);
            number_at_exit = ThreadNumbers::current();
        }
    };
    std::jthread{[] {
        thread_local const CountsAtExit destroyed_last;
        counter.add(1);
    }}.join();
    CHECK(number_at_exit == ThreadNumbers::none);
    CHECK(counter.total() == 3);
}

} // namespace
} // namespace memory_test
