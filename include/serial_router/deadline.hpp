#pragma once

#include <serial_router/detail/time.hpp>

#include <chrono>
#include <optional>

namespace serial_router {

/// When a call stops waiting: a moment, or a duration counted from the call's start. `max()` of
/// either is never. By default it is `Options::timeout`.
class Deadline {
public:
    using TimePoint = std::chrono::steady_clock::time_point;

    Deadline() = default;

    Deadline(TimePoint moment) noexcept : form_(Form::moment), ticks_(moment.time_since_epoch()) {}

    template <class Rep, class Period>
    Deadline(std::chrono::duration<Rep, Period> wait) noexcept : form_(Form::wait) {
        if (std::chrono::duration<double>(wait) >= detail::longest_delay ||
            wait == decltype(wait)::max()) {
            *this = detail::never;
        } else if (wait > wait.zero()) {
            ticks_ = std::chrono::ceil<TimePoint::duration>(wait);
        }
    }

    /// The moment, for a call that starts now. Empty for the default.
    [[nodiscard]] std::optional<TimePoint> resolve() const noexcept {
        if (form_ == Form::unset) {
            return std::nullopt;
        }
        return (form_ == Form::wait ? detail::Clock::now() : TimePoint{}) + ticks_;
    }

private:
    enum class Form { unset, wait, moment };

    Form form_ = Form::unset;
    TimePoint::duration ticks_{};
};

} // namespace serial_router
