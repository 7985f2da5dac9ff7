#pragma once

#include <serial_router/adapters/detail/redis/attachment.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/inline_strand.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/adapters/detail/redis/session.hpp>
#include <serial_router/adapters/detail/redis/settings.hpp>
#include <serial_router/event.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/system/error_code.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// Keeps a connection to one Redis primary for as long as a router is attached, and sees each call
/// through: sent at most once, and completed by its deadline. The public members are thread-safe;
/// everything else runs on the strand.
///
///     connect ─► probe ─► wait out EpochTrust::term ─► up ─► probe again every second
///        ▲         │ any failure fails every call      │
///        └─ pause ◄┴───────────────────────────────────┘
class Link : public std::enable_shared_from_this<Link> {
public:
    static constexpr std::size_t max_calls = 10'000;

    Link(const boost::asio::any_io_executor& executor, Settings settings)
        : strand_(std::make_shared<TurnQueue>(executor)), settings_(std::move(settings)),
          step_timer_(strand_), watchdog_(strand_) {}

    void attach(std::shared_ptr<Attachment> caller) {
        boost::asio::post(strand_, [self = shared_from_this(), caller = std::move(caller)] {
            self->add(caller);
        });
    }

    void detach(std::shared_ptr<Attachment> caller) {
        boost::asio::post(strand_, [self = shared_from_this(), caller = std::move(caller)] {
            self->remove(caller);
        });
    }

    /// A caller that is running on the link's executor saves a hop by saying so.
    void submit(CallPtr call, bool on_executor) {
        auto accept = [self = shared_from_this(), call = std::move(call)] { self->accept(call); };
        if (on_executor) {
            strand_.execute(std::move(accept));
        } else {
            boost::asio::post(strand_, std::move(accept));
        }
    }

private:
    enum class State : std::uint8_t {
        connecting, ///< Nothing says that the server is down, so calls wait.
        up,
        down, ///< Calls fail at once, for `fault_`, while attempts go on.
    };

    static constexpr std::chrono::milliseconds shortest_pause{5};
    static constexpr std::chrono::milliseconds longest_pause{250};
    static constexpr std::chrono::milliseconds probe_interval{1'000};
    static constexpr std::chrono::milliseconds least_probe_timeout{2'000};
    static constexpr const char* is_replica = "the server is a replica, not a primary";

    // Routers

    void add(const std::shared_ptr<Attachment>& caller) {
        callers_.push_back(caller);
        if (callers_.size() == 1) {
            state_ = State::connecting;
            connect();
            return;
        }
        if (state_ == State::down) {
            report({caller}, fault_event());
        }
        if (!unsafe_policy_.empty()) {
            report({caller}, policy_event());
        }
    }

    void remove(const std::shared_ptr<Attachment>& caller) {
        std::erase(callers_, caller);
        if (callers_.empty()) {
            close_session();
            state_ = State::down;
            fail_all(Attachment::closed_cause);
            fault_.clear();
            unsafe_policy_.clear();
            ++step_;
            step_timer_.cancel();
            watch_until(Clock::time_point::max());
        }
    }

    /// How long the server may leave a call unanswered before it counts as down for everybody.
    [[nodiscard]] std::chrono::milliseconds patience() const {
        std::chrono::milliseconds longest{};
        for (const auto& caller : callers_) {
            longest = std::max(longest, caller->timeout());
        }
        return longest;
    }

    /// Posted, because a listener may call back into the link.
    void report(std::vector<std::shared_ptr<Attachment>> listeners, Event event) {
        boost::asio::post(strand_, [listeners = std::move(listeners), event = std::move(event)] {
            for (const auto& listener : listeners) {
                listener->report(event);
            }
        });
    }

    [[nodiscard]] std::string message(std::string_view fault) const {
        return ("Redis at " + settings_.endpoint().label + ": ").append(fault);
    }

    [[nodiscard]] Event fault_event() const {
        return {EventKind::cache_error, message(fault_), unavailable(message(fault_))};
    }

    [[nodiscard]] Event policy_event() const {
        return {EventKind::unsafe_cache_config,
                message("maxmemory-policy " + unsafe_policy_ +
                        " can evict the marks of writes in flight; only noeviction cannot")};
    }

    // The connection

    /// Replaces the step that was due.
    template <class Step>
    void after(Clock::duration delay, Step step) {
        step_timer_.expires_after(delay);
        step_timer_.async_wait(
            [self = shared_from_this(), number = ++step_, step](boost::system::error_code) {
                if (number == self->step_) {
                    step();
                }
            });
    }

    void connect() {
        session_ = std::make_shared<Session>(strand_, settings_);
        trust_ = {};
        auto greeting = std::make_shared<Call>();
        push_greeting(settings_.endpoint(), greeting->request);
        probe(greeting);
        session_->open(settings_.endpoint(), [self = shared_from_this(),
                                              greeting](boost::system::error_code error) {
            if (self->state_ == State::up) {
                // A closed connection says little about the server: calls wait for one attempt.
                self->lose("the connection was lost: " + error.message(), State::connecting);
            } else if (greeting->error.empty()) {
                self->lose("cannot connect: " + error.message());
            } else {
                self->lose(explain_refusal(self->settings_.endpoint(), greeting->error));
            }
        });
    }

    /// INFO, unlike CONFIG, is needed anyway and allowed on hosted servers.
    void probe(const CallPtr& call) {
        call->request.push("INFO", "replication", "memory");
        call->sent = Clock::now();
        session_->send(call, [self = shared_from_this()](const CallPtr& answered) {
            self->on_probe_reply(*answered);
        });
        const auto limit = std::max(patience(), probe_timeout_);
        after(limit, [this, limit] {
            // Name resolution alone may need longer than the first attempts allow.
            probe_timeout_ = std::min(2 * probe_timeout_, 8 * least_probe_timeout);
            lose(no_reply(limit));
        });
    }

    void on_probe_reply(const Call& call) {
        if (!call.error.empty()) {
            lose(explain_refusal(settings_.endpoint(), call.error));
            return;
        }
        if (!learn_epoch(call)) {
            return;
        }
        if (const auto policy = ServerInfo(call.last_reply()).unsafe_policy();
            policy != unsafe_policy_) {
            unsafe_policy_ = policy;
            if (!policy.empty()) {
                report(callers_, policy_event());
            }
        }
        if (state_ == State::up) {
            probe_later();
        } else {
            after(EpochTrust::term, [this] { come_up(); });
        }
    }

    void probe_later() {
        after(probe_interval, [this] { probe(std::make_shared<Call>()); });
    }

    void come_up() {
        state_ = State::up;
        fault_.clear();
        pause_ = shortest_pause;
        probe_timeout_ = least_probe_timeout;
        session_->disable_nagle();
        probe_later();
        std::erase_if(calls_, [](const CallPtr& call) { return call->timed_out; });
        for (const CallPtr& call : calls_) {
            send(call, Clock::now());
        }
    }

    /// Reads the INFO that ends the call's reply. Gives up on a server that is not a primary: its
    /// address may lead to the new one by now.
    [[nodiscard]] bool learn_epoch(const Call& call) {
        const ServerInfo info(call.last_reply());
        const auto epoch = info.epoch();
        if (!epoch || !info.is_primary()) {
            lose(epoch ? is_replica : "INFO gives no master_replid");
            return false;
        }
        trust_.confirm(*epoch, call.sent);
        return true;
    }

    void lose(std::string fault, State next = State::down) {
        close_session();
        note_fault(std::move(fault), next);
        after(pause_, [this] { connect(); });
        pause_ = std::min(2 * pause_, longest_pause);
    }

    void note_fault(std::string fault, State next) {
        state_ = next;
        fail_all(fault);
        if (fault != fault_) {
            fault_ = std::move(fault);
            report(callers_, fault_event());
        }
    }

    void close_session() {
        if (const auto session = std::exchange(session_, nullptr)) {
            session->close();
        }
    }

    // Calls

    void accept(const CallPtr& call) {
        if (state_ == State::down) {
            fail(*call, fault_);
        } else if (calls_.size() >= max_calls) {
            fail(*call, std::to_string(max_calls) + " calls are already waiting");
        } else {
            calls_.push_back(call);
            if (call->deadline < watched_until_) {
                watch_until(call->deadline);
            }
            if (state_ == State::up) {
                send(call, call->started);
            }
        }
    }

    /// `now` may be early, which only shortens the trust in an epoch.
    void send(const CallPtr& call, Clock::time_point now) {
        call->sent = now;
        call->asks_epoch = call->needs_epoch && !trust_.will_last(now);
        if (call->asks_epoch) {
            call->request.push("INFO", "replication");
        }
        session_->send(call, [self = shared_from_this()](const CallPtr& answered) {
            self->on_reply(answered);
        });
    }

    void on_reply(const CallPtr& call) {
        if (call->error.starts_with("READONLY")) {
            lose(is_replica);
            return;
        }
        if (call->error.empty() && call->needs_epoch && !settle_epoch(call)) {
            return;
        }
        calls_.erase(std::find(calls_.begin(), calls_.end(), call));
        if (!call->error.empty()) {
            fail(*call, call->error);
        } else if (!call->has_expected_size()) {
            fail(*call, "the reply has an unexpected form");
        } else {
            call->caller->complete(*call, nullptr);
        }
    }

    /// Says whether the call now has its epoch. If not, it has failed or is asking for it.
    [[nodiscard]] bool settle_epoch(const CallPtr& call) {
        const auto now = Clock::now();
        trust_.note_round_trip(now - call->sent);
        if (call->asks_epoch) {
            if (!learn_epoch(*call)) {
                return false;
            }
            call->reply.pop();
        } else if (!trust_.lasts(now)) {
            call->request.clear();
            send(call, now);
            return false;
        }
        call->epoch = trust_.epoch();
        return true;
    }

    void fail(const Call& call, std::string_view fault) const {
        call.caller->complete(call, unavailable(message(fault)));
    }

    void fail_all(std::string_view fault) {
        for (const CallPtr& call : std::exchange(calls_, {})) {
            fail(*call, fault);
        }
    }

    // Deadlines. The timer is left to run when calls finish, so a busy link sets it about once per
    // timeout, not once per call.

    [[nodiscard]] static std::string no_reply(std::chrono::milliseconds limit) {
        return "timed out: no reply within " + std::to_string(limit.count()) + " ms";
    }

    void watch_until(Clock::time_point time) {
        watched_until_ = time;
        watchdog_.expires_at(time);
        if (time != Clock::time_point::max()) {
            watchdog_.async_wait([self = shared_from_this()](boost::system::error_code error) {
                if (!error) {
                    self->check_deadlines();
                }
            });
        }
    }

    void check_deadlines() {
        const auto now = Clock::now();
        const auto limit = patience();
        // A large call that is being answered is late, but says nothing against the server.
        if (Call* front = calls_.empty() ? nullptr : calls_.front().get();
            front != nullptr &&
            std::exchange(front->replies_noticed, front->reply.size()) < front->reply.size()) {
            heard_at_ = now;
        }
        const auto silent_too_long_at = [&] {
            return calls_.empty() ? Clock::time_point::max()
                                  : std::max(calls_.front()->started, heard_at_) + limit;
        };
        if (silent_too_long_at() <= now) {
            if (state_ == State::up) {
                lose(no_reply(limit));
            } else {
                note_fault(no_reply(limit), State::down); // The attempt to connect goes on.
            }
        }
        auto next = silent_too_long_at();
        for (const CallPtr& call : calls_) {
            if (call->deadline > now) {
                next = std::min(next, call->deadline);
            } else if (!std::exchange(call->timed_out, true)) {
                fail(*call, no_reply(call->caller->timeout()));
            }
        }
        watch_until(next);
    }

    InlineStrand strand_;
    Settings settings_;
    std::vector<std::shared_ptr<Attachment>> callers_;

    State state_ = State::down;
    std::shared_ptr<Session> session_;
    EpochTrust trust_;
    std::string fault_;
    std::string unsafe_policy_;
    std::chrono::milliseconds pause_ = shortest_pause;
    std::chrono::milliseconds probe_timeout_ = least_probe_timeout;
    boost::asio::steady_timer step_timer_;
    std::uint64_t step_ = 0;

    std::deque<CallPtr> calls_; ///< Oldest first. All are sent if the link is up, else none.
    boost::asio::steady_timer watchdog_;
    Clock::time_point heard_at_;
    Clock::time_point watched_until_ = Clock::time_point::max();
};

} // namespace serial_router::detail::redis
