#pragma once

#include <serial_router/adapters/detail/redis/inline_strand.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/system/error_code.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace serial_router::detail::redis {

/// One action that is due at some time, on a strand. Once it is replaced, or the alarm destroyed,
/// it never runs, so it may refer to the alarm's owner.
class Alarm {
public:
    explicit Alarm(const std::shared_ptr<TurnQueue>& turns)
        : strand_(turns), timer_(turns->executor()) {}

    /// `max()` if nothing is due.
    [[nodiscard]] Clock::time_point due() const {
        return action_ && *action_ ? timer_.expiry() : Clock::time_point::max();
    }

    void at(Clock::time_point time, std::function<void()> action) {
        action_ = std::make_shared<std::function<void()>>(std::move(action));
        timer_.expires_at(time);
        timer_.async_wait(boost::asio::bind_executor(
            strand_, [weak = std::weak_ptr(action_)](boost::system::error_code /*cancelled*/) {
                if (const auto current = weak.lock()) {
                    std::exchange(*current, nullptr)();
                }
            }));
    }

    void after(Clock::duration delay, std::function<void()> action) {
        at(Clock::now() + delay, std::move(action));
    }

private:
    InlineStrand strand_;
    boost::asio::steady_timer timer_;
    std::shared_ptr<std::function<void()>> action_;
};

} // namespace serial_router::detail::redis
