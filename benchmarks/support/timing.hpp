#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <future>
#include <latch>
#include <vector>

namespace bench {

/// Makes the compiler produce all of `value`, though nothing reads it.
template <class T>
void keep(const T& value) {
    asm volatile("" : : "r"(&value) : "memory");
}

template <class Work>
double seconds_of(Work&& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// Runs `work(thread_index)` on threads that start together, and gives the seconds that the slowest
/// took. An exception in one of them is rethrown.
template <class Work>
double seconds_on_threads(std::size_t thread_count, const Work& work) {
    std::latch start{static_cast<std::ptrdiff_t>(thread_count)};
    std::vector<std::future<double>> threads;
    threads.reserve(thread_count);
    for (std::size_t index = 0; index < thread_count; ++index) {
        threads.push_back(std::async(std::launch::async, [&start, &work, index] {
            start.arrive_and_wait();
            return seconds_of([&] { work(index); });
        }));
    }
    double slowest = 0;
    for (auto& thread : threads) {
        slowest = std::max(slowest, thread.get());
    }
    return slowest;
}

} // namespace bench
