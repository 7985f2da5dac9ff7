#pragma once

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/query.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <utility>

namespace serial_router::detail::redis {

/// Functions that run one at a time, in order. Whoever finds none running takes the turn, and also
/// runs those that arrive meanwhile.
class TurnQueue : public std::enable_shared_from_this<TurnQueue> {
public:
    explicit TurnQueue(boost::asio::any_io_executor executor)
        : executor_(std::move(executor)),
          context_(&boost::asio::query(executor_, boost::asio::execution::context)) {}

    [[nodiscard]] boost::asio::execution_context& context() const noexcept { return *context_; }

    template <class Function>
    void run(Function function, bool may_run_inline) {
        std::unique_lock lock(mutex_);
        const bool taken = std::exchange(taken_, true);
        if (taken || !may_run_inline) {
            waiting_.emplace_back(std::move(function));
            lock.unlock();
            if (!taken) {
                post_turn();
            }
            return;
        }
        lock.unlock();
        shared_from_this()->take_turn(std::move(function));
    }

private:
    using Handler = boost::asio::any_completion_handler<void()>;

    /// Keeps the executor's other work from starving.
    static constexpr int longest_turn = 64;

    template <class Function>
    void take_turn(Function first) {
        try {
            Function(std::move(first))();
            for (int count = 0; count < longest_turn; ++count) {
                Handler next = pop_or_end_turn();
                if (!next) {
                    return;
                }
                std::move(next)();
            }
        } catch (...) {
            post_turn();
            throw;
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
            std::exchange(queue_, nullptr)->take_turn([] {});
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
};

/// A strand that is cheap inside an `any_io_executor`, which is how Boost.Redis holds it. Asio's is
/// too large for that, so each of a call's dozens of changes of property allocates, and it goes
/// back to its executor between any two steps.
template <bool MayRunInline>
class BasicInlineStrand {
public:
    explicit BasicInlineStrand(std::shared_ptr<TurnQueue> queue) noexcept
        : queue_(std::move(queue)) {}

    template <class Function>
    void execute(Function function) const {
        queue_->run(std::move(function), MayRunInline);
    }

    [[nodiscard]] boost::asio::execution_context&
    query(boost::asio::execution::context_t /*property*/) const noexcept {
        return queue_->context();
    }

    [[nodiscard]] BasicInlineStrand<false>
    require(boost::asio::execution::blocking_t::never_t /*property*/) const noexcept {
        return BasicInlineStrand<false>(queue_);
    }

    friend bool operator==(const BasicInlineStrand&, const BasicInlineStrand&) noexcept = default;

private:
    std::shared_ptr<TurnQueue> queue_;
};

using InlineStrand = BasicInlineStrand<true>;

} // namespace serial_router::detail::redis
