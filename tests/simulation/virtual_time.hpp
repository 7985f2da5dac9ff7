#pragma once

#include "random.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace simulation {

using TimePoint = std::chrono::steady_clock::time_point;

/// An event loop whose clock jumps from one event to the next. An event may run the loop itself,
/// which is how a blocking call takes time.
class VirtualTime {
public:
    /// So late that no `CommitDeadline` passes by the real clock.
    static constexpr TimePoint origin = TimePoint{} + std::chrono::years{50};

    [[nodiscard]] TimePoint now() const { return now_; }

    void after(Micros delay, std::function<void()> action) { at(now_ + delay, std::move(action)); }

    /// With `armed`, the event is void unless that still holds `time` when its turn comes.
    void at(TimePoint time, std::function<void()> action, const TimePoint* armed = nullptr) {
        events_.push_back({time, ++scheduled_, armed, std::move(action)});
        std::ranges::push_heap(events_, later);
    }

    void run_for(Micros duration) {
        const TimePoint limit = now_ + duration;
        run_until(limit);
        now_ = std::max(now_, limit);
    }

    void run_until_idle() { run_until(TimePoint::max()); }

    /// Whether so many events were scheduled that something must be going round in circles.
    [[nodiscard]] bool overrun() const { return scheduled_ > most_events; }

private:
    static constexpr std::size_t most_events = 200'000;

    struct Event {
        TimePoint time;
        std::size_t serial;
        const TimePoint* armed;
        std::function<void()> action;
    };

    static bool later(const Event& a, const Event& b) {
        return a.time != b.time ? a.time > b.time : a.serial > b.serial;
    }

    void run_until(TimePoint limit) {
        while (!events_.empty() && events_.front().time <= limit && !overrun()) {
            std::ranges::pop_heap(events_, later);
            const Event event = std::move(events_.back());
            events_.pop_back();
            if (event.armed == nullptr || *event.armed == event.time) {
                now_ = std::max(now_, event.time);
                event.action();
            }
        }
    }

    TimePoint now_ = origin;
    std::size_t scheduled_ = 0;
    std::vector<Event> events_;
};

} // namespace simulation
