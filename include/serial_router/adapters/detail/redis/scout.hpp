#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/alarm.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/endpoint.hpp>
#include <serial_router/adapters/detail/redis/session.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// Keeps asking where the primaries are, on a connection of its own to one of several servers. It
/// stays with a server until that fails or is doubted.
class Scout : private Session::Listener {
public:
    Scout(const Scout&) = delete;
    Scout& operator=(const Scout&) = delete;
    virtual ~Scout() = default;

    /// Why no server answers. Empty while one does, and until all have been tried.
    [[nodiscard]] const std::string& fault() const noexcept { return fault_; }

    /// Brings the next question forward.
    void hurry() {
        if (!std::exchange(hurried_, true) && resting_) {
            rest();
        }
    }

    /// For when the answer does not work: this server may be the one that is cut off.
    void doubt() {
        doubted_ = doubted_ || Clock::now() > trusted_until_;
        hurry();
    }

protected:
    /// A server that has answered before has `patience` to do so again.
    Scout(Context& context, Login login, std::chrono::milliseconds interval,
          std::chrono::milliseconds patience)
        : context_(&context), login_(std::move(login)), interval_(interval), patience_(patience),
          addresses_(context.settings.endpoint().addresses), step_(context.turns) {
        step_.after({}, [this] { connect(); });
    }

    virtual void write_question(Request& out) const = 0;
    /// Returns what is wrong with the answer, or nothing.
    virtual std::string on_answer(const Call& answered, const Address& teller) = 0;
    /// `fault` has just been set.
    virtual void on_fault() {}

    [[nodiscard]] Context& context() const noexcept { return *context_; }

    /// Servers to ask besides those of the URL.
    void set_others(const std::vector<Address>& others) {
        addresses_ = context_->settings.endpoint().addresses;
        for (const Address& other : others) {
            if (std::ranges::find(addresses_, other) == addresses_.end()) {
                addresses_.push_back(other);
            }
        }
    }

    /// Gives an answer time to work before its server is doubted.
    void renew_trust() {
        doubted_ = false;
        trusted_until_ = Clock::now() + std::chrono::seconds{1};
    }

private:
    static constexpr std::chrono::milliseconds shortest_interval{50};
    static constexpr std::chrono::milliseconds pause_between_rounds{250};
    static constexpr std::chrono::milliseconds least_timeout{1'000};

    void connect() {
        teller_ = addresses_[attempts_ % addresses_.size()];
        Session::Listener& listener = *this;
        session_.reset(std::make_shared<Session>(*context_, listener, login_));
        session_->open(teller_, attempts_ / addresses_.size());
        ++attempts_;
        renew_trust();
        ask(timeout_);
    }

    void ask(std::chrono::milliseconds limit) {
        resting_ = hurried_ = false;
        const auto call = std::make_shared<Call>();
        call->sent = asked_at_ = Clock::now();
        write_question(session_->unsent());
        session_->expect(call);
        session_->flush();
        step_.after(limit, [this, limit] { on_lost(no_reply(limit)); });
    }

    void rest() {
        resting_ = true;
        step_.at(asked_at_ + (hurried_ ? shortest_interval : interval_),
                 [this] { doubted_&& addresses_.size() > 1 ? connect() : ask(patience_); });
    }

    void on_reply(const CallPtr& call) override {
        const std::string fault = call->reply.error().empty() ? on_answer(*call, teller_)
                                                              : std::string(call->reply.error());
        if (!fault.empty()) {
            on_lost(fault);
            return;
        }
        failures_ = 0;
        fault_.clear();
        timeout_ = least_timeout;
        rest();
    }

    void on_lost(const std::string& cause) override {
        session_.reset();
        resting_ = false;
        if (++failures_ < addresses_.size()) {
            step_.after({}, [this] { connect(); });
            return;
        }
        failures_ = 0;
        // Name resolution alone may need longer than the first attempts allow.
        timeout_ = std::min(2 * timeout_, 8 * least_timeout);
        step_.after(context_->jittered(pause_between_rounds), [this] { connect(); });
        const bool is_news = fault_.empty();
        fault_ = "no server says where the primaries are; " + teller_.label() + ": " + cause;
        if (is_news) {
            context_->report_fault(context_->callers, "Redis: " + fault_);
            on_fault();
        }
    }

    Context* context_;
    Login login_;
    std::chrono::milliseconds interval_;
    std::chrono::milliseconds patience_;
    std::vector<Address> addresses_;
    Address teller_;
    OwnedSession session_;
    Alarm step_;
    std::size_t attempts_ = 0;
    std::size_t failures_ = 0;
    std::chrono::milliseconds timeout_ = least_timeout;
    std::string fault_;
    Clock::time_point asked_at_;
    Clock::time_point trusted_until_;
    bool resting_ = false;
    bool hurried_ = false;
    bool doubted_ = false;
};

} // namespace serial_router::detail::redis
