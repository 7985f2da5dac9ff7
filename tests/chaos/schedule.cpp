#include "chaos/schedule.hpp"

#include <catch2/catch_message.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <future>
#include <thread>

namespace chaos {
namespace {

std::string history_time() {
    return std::to_string(
        std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
}

/// Gives the line for the log.
std::string strike_soon(const Fault& fault, const Target& target) {
    std::this_thread::sleep_for(std::chrono::milliseconds{target.chance % 211});
    const std::string start = history_time();
    fault.strike(target);
    return start + " to " + history_time() + ", worker " +
           std::to_string(target.worker.board->worker) + ": " + std::string{fault.name} + '\n';
}

} // namespace

void Schedule::strike_with_each(std::vector<Fault> faults) {
    std::ranges::shuffle(faults, random_);
    while (!faults.empty()) {
        std::vector<Fault> together{faults.back()};
        faults.pop_back();
        const auto partner = std::ranges::find_if(faults, [&](const Fault& fault) {
            return fault.reserves == Reserves::nothing || fault.reserves != together[0].reserves;
        });
        if (partner != faults.end()) {
            together.push_back(*partner);
            faults.erase(partner);
        }
        strike_together(together);
        INFO(log_);
        crew_.await_writes();
        crew_.await_hits();
    }
}

void Schedule::strike_together(const std::vector<Fault>& faults) {
    std::vector<std::future<std::string>> running;
    running.reserve(faults.size());
    std::size_t victim = random_();
    for (const Fault& fault : faults) {
        const Target target{crew_.workers[victim++ % crew_.workers.size()], crew_.redis, postgres_,
                            static_cast<std::uint32_t>(random_())};
        running.push_back(std::async(std::launch::async, strike_soon, fault, target));
    }
    for (std::future<std::string>& fault : running) {
        log_ += fault.get();
        ++struck_;
    }
}

} // namespace chaos
