#pragma once

#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/endpoint.hpp>
#include <serial_router/adapters/detail/redis/reply.hpp>
#include <serial_router/adapters/detail/redis/request.hpp>
#include <serial_router/adapters/detail/redis/stream.hpp>

#include <boost/redis/error.hpp>
#include <boost/redis/resp3/node.hpp>
#include <boost/redis/resp3/parser.hpp>
#include <boost/redis/resp3/type.hpp>

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router::detail::redis {

/// One connection's calls and replies. Nothing is carried over to another.
///
/// It uses Boost.Redis's parser but not its connection, which hands replies and pushes over by
/// separate routes, and costs a lone call a third of its time. The listener hears of both in the
/// order in which the server sent them, which is what the near cache rests on.
class Session final : public Stream {
public:
    // NOLINTNEXTLINE(*-virtual-class-destructor,*-special-member-functions): never owned as such.
    class Listener {
    public:
        virtual void on_reply(const CallPtr& call) = 0;
        /// Of one key, or else of all.
        virtual void on_invalidation(std::optional<std::string_view> /*key*/) {}
        virtual void on_lost(const std::string& cause) = 0;

    protected:
        ~Listener() = default;
    };

    /// Starts with a greeting, whose refusal counts as a loss. `listener` must close it before it
    /// dies.
    Session(const Context& context, Listener& listener, Login login)
        : Stream(context.turns, context.settings.tls()), listener_(&listener),
          login_(std::move(login)) {
        constexpr std::string_view name = "serial_router";
        if (login_.user.empty()) {
            unsent().push({"HELLO", "3", "SETNAME", name});
        } else {
            unsent().push({"HELLO", "3", "AUTH", login_.user, login_.password, "SETNAME", name});
        }
        expect(std::make_shared<Call>());
    }

    /// The commands that were added to `unsent` since the last call are this one's.
    void expect(CallPtr call) {
        call->replies_due = std::exchange(unsent().commands, 0);
        awaited_.push_back(std::move(call));
    }

private:
    using Type = boost::redis::resp3::type;

    std::size_t on_bytes(std::string_view bytes) override {
        std::size_t used = 0;
        while (!closed()) {
            ErrorCode error;
            const auto node = parser_.consume(bytes.substr(used), error);
            if (!goes_on(error) || !node) {
                break;
            }
            take(*node);
            if (parser_.done() && !closed()) {
                used += parser_.get_consumed();
                parser_.reset();
                end_message();
            }
        }
        return used;
    }

    void take(const boost::redis::resp3::node_view& node) {
        const Type type = node.data_type;
        if (node.depth == 0) {
            in_push_ = type == Type::push;
        }
        if (boost::redis::resp3::is_aggregate(type) && (in_push_ || !awaited_.empty())) {
            return;
        }
        if (in_push_) {
            take_push(node);
        } else if (awaited_.empty()) {
            goes_on(boost::redis::error::invalid_data_type);
        } else {
            const bool is_error = type == Type::simple_error || type == Type::blob_error;
            awaited_.front()->reply.add(is_error             ? Reply::Kind::error
                                        : type == Type::null ? Reply::Kind::null
                                                             : Reply::Kind::text,
                                        node.depth, node.value);
        }
    }

    /// Nothing is subscribed to, so a push is "invalidate" and then a list of keys, or a null.
    void take_push(const boost::redis::resp3::node_view& node) {
        if (node.data_type == Type::null) {
            listener_->on_invalidation(std::nullopt);
        } else if (node.depth > 1) {
            listener_->on_invalidation(node.value);
        }
    }

    void end_message() {
        if (in_push_) {
            return;
        }
        Call& front = *awaited_.front();
        front.reply.end_command();
        if (front.reply.commands() < front.replies_due) {
            return;
        }
        const CallPtr call = std::move(awaited_.front());
        awaited_.pop_front();
        if (std::exchange(greeted_, true)) {
            listener_->on_reply(call);
        } else if (!call->reply.error().empty()) {
            close();
            listener_->on_lost(explain_refusal(call->reply.error()));
        }
    }

    void on_lost(ErrorCode error) override {
        listener_->on_lost((greeted_ ? "the connection was lost: " : "cannot connect: ") +
                           error.message());
    }

    /// Puts the server's answer to the greeting into words that cannot hold the password.
    [[nodiscard]] std::string explain_refusal(std::string_view error) const {
        if (error.starts_with("WRONGPASS")) {
            return "authentication failed: wrong password, or an unknown or disabled user "
                   "(WRONGPASS)";
        }
        if (error.starts_with("NOAUTH")) {
            return "authentication failed: the server needs a password, and was given none "
                   "(NOAUTH)";
        }
        if (!login_.password.empty() && error.find(login_.password) != std::string_view::npos) {
            return "the server refused the connection, in words that repeat the password";
        }
        return std::string(error);
    }

    Listener* listener_;
    Login login_;
    boost::redis::resp3::parser parser_;
    std::deque<CallPtr> awaited_;
    bool in_push_ = false;
    bool greeted_ = false;
};

/// Closes a session when its owner lets go of it.
class OwnedSession {
public:
    OwnedSession() = default;
    OwnedSession(const OwnedSession&) = delete;
    OwnedSession& operator=(const OwnedSession&) = delete;
    ~OwnedSession() { reset(); }

    void reset(std::shared_ptr<Session> next = nullptr) noexcept {
        if (const auto last = std::exchange(session_, std::move(next))) {
            last->close();
        }
    }

    Session* operator->() const noexcept { return session_.get(); }

private:
    std::shared_ptr<Session> session_;
};

} // namespace serial_router::detail::redis
