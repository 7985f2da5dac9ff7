#pragma once

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/query.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

namespace serial_router::detail::redis {

/// When a function runs that finds no other running.
enum class Start : std::uint8_t {
    later,         ///< It is posted.
    nested,        ///< At once, inside other code.
    from_executor, ///< At once, with nothing but the executor below it.
};

/// Functions that run one at a time, in order. Whoever finds none running takes the turn, and also
/// runs those that arrive meanwhile.
class TurnQueue : public std::enable_shared_from_this<TurnQueue> {
public:
    explicit TurnQueue(boost::asio::any_io_executor executor)
        : executor_(std::move(executor)),
          context_(&boost::asio::query(executor_, boost::asio::execution::context)) {}

    [[nodiscard]] const boost::asio::any_io_executor& executor() const noexcept {
        return executor_;
    }
    [[nodiscard]] boost::asio::execution_context& context() const noexcept { return *context_; }

    using Handler = boost::asio::any_completion_handler<void()>;

    template <class Function>
    void run(Function function, Start start) {
        std::unique_lock lock(mutex_);
        const bool taken = std::exchange(taken_, true);
        if (taken || start == Start::later) {
            waiting_.emplace_back(std::move(function));
            lock.unlock();
            if (!taken) {
                post_turn();
            }
            return;
        }
        lock.unlock();
        shared_from_this()->take_turn(std::move(function), start);
    }

    /// For a running function. A turn that the executor began can end with one more function, which
    /// runs once others are free to take a turn. That is as good as a post, and saves one.
    [[nodiscard]] bool has_room_for_tail() const noexcept { return room_for_tail_; }

    void set_tail(Handler tail) noexcept {
        room_for_tail_ = false;
        *tail_ = std::move(tail);
    }

private:
    /// Keeps the executor's other work from starving.
    static constexpr int longest_turn = 64;

    template <class Function>
    void take_turn(Function first, Start start) {
        Handler tail;
        tail_ = &tail;
        room_for_tail_ = start == Start::from_executor;
        try {
            Function(std::move(first))();
            finish_turn();
        } catch (...) {
            post_turn();
            if (tail) {
                boost::asio::post(executor_, [late = std::move(tail)]() mutable { late(); });
            }
            throw;
        }
        if (tail) {
            std::move(tail)();
        }
    }

    void finish_turn() {
        for (int count = 0; count < longest_turn; ++count) {
            Handler next = pop_or_end_turn();
            if (!next) {
                return;
            }
            std::move(next)();
        }
        post_turn();
    }

    Handler pop_or_end_turn() {
        const std::lock_guard lock(mutex_);
        taken_ = !waiting_.empty();
        Handler next;
        if (taken_) {
            next = std::move(waiting_.front());
            waiting_.pop_front();
        }
        return next;
    }

    /// A turn that waits in the executor. If that is destroyed first, so are the waiting functions,
    /// which would otherwise keep the queue alive.
    class PostedTurn {
    public:
        explicit PostedTurn(std::shared_ptr<TurnQueue> queue) noexcept : queue_(std::move(queue)) {}
        PostedTurn(const PostedTurn&) = delete;
        PostedTurn(PostedTurn&&) noexcept = default;
        PostedTurn& operator=(const PostedTurn&) = delete;
        PostedTurn& operator=(PostedTurn&&) = delete;

        ~PostedTurn() {
            while (queue_ && queue_->pop_or_end_turn()) {
            }
        }

        void operator()() {
            std::exchange(queue_, nullptr)->take_turn([] {}, Start::from_executor);
        }

    private:
        std::shared_ptr<TurnQueue> queue_;
    };

    void post_turn() { boost::asio::post(executor_, PostedTurn(shared_from_this())); }

    boost::asio::any_io_executor executor_;
    boost::asio::execution_context* context_;
    std::mutex mutex_;
    std::deque<Handler> waiting_;
    bool taken_ = false;
    Handler* tail_ = nullptr; ///< This and the next belong to whoever has the turn.
    bool room_for_tail_ = false;
};

/// A `TurnQueue` as the executor of completion handlers. Asio's strand would go back to its own
/// executor between any two steps.
template <Start When>
class BasicInlineStrand {
public:
    explicit BasicInlineStrand(std::shared_ptr<TurnQueue> queue) noexcept
        : queue_(std::move(queue)) {}

    template <class Function>
    void execute(Function function) const {
        queue_->run(std::move(function), When);
    }

    [[nodiscard]] boost::asio::execution_context&
    query(boost::asio::execution::context_t /*property*/) const noexcept {
        return queue_->context();
    }

    [[nodiscard]] BasicInlineStrand<Start::later>
    require(boost::asio::execution::blocking_t::never_t /*property*/) const noexcept {
        return BasicInlineStrand<Start::later>(queue_);
    }

    friend bool operator==(const BasicInlineStrand&, const BasicInlineStrand&) noexcept = default;

private:
    std::shared_ptr<TurnQueue> queue_;
};

using InlineStrand = BasicInlineStrand<Start::from_executor>;

} // namespace serial_router::detail::redis
