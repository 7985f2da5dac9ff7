#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/config.hpp>

#include <typeinfo>

namespace serial_router::detail {

class Scheduler;

/// While one exists, this thread is doing work that `router` cannot go on without. It is visible
/// so that shared libraries agree on that.
class BOOST_SYMBOL_VISIBLE Serving {
public:
    explicit Serving(const Scheduler* router) noexcept : router_(router), outer_(innermost()) {
        innermost() = this;
    }

    Serving(const Serving&) = delete;
    Serving& operator=(const Serving&) = delete;
    ~Serving() { innermost() = outer_; }

    /// How many of them this thread is inside.
    [[nodiscard]] static int depth(const Scheduler* router) noexcept {
        int count = 0;
        for (const Serving* scope = innermost(); scope != nullptr; scope = scope->outer_) {
            count += scope->router_ == router ? 1 : 0;
        }
        return count;
    }

private:
    static const Serving*& innermost() noexcept {
        static thread_local const Serving* scope = nullptr;
        return scope;
    }

    const Scheduler* router_;
    const Serving* outer_;
};

/// Whether this thread runs, or no thread will run, an executor's context. It knows Asio's own
/// executors and strands over them, and answers no for any other.
class ContextProbe {
public:
    explicit ContextProbe(const boost::asio::any_io_executor& executor) { unwrap(executor); }

    [[nodiscard]] bool runs_here() const noexcept {
        return (io_ != nullptr && io_->get_executor().running_in_this_thread()) ||
               (pool_ != nullptr && pool_->get_executor().running_in_this_thread());
    }

    [[nodiscard]] bool stopped() const noexcept { return io_ != nullptr && io_->stopped(); }

private:
    void unwrap(const boost::asio::any_io_executor& executor) {
        unwrap_as<boost::asio::io_context::executor_type>(executor);
        unwrap_as<boost::asio::thread_pool::executor_type>(executor);
        unwrap_as<boost::asio::any_io_executor>(executor);
    }

    void unwrap(const boost::asio::io_context::executor_type& executor) {
        io_ = &executor.context();
    }
    void unwrap(const boost::asio::thread_pool::executor_type& executor) {
        pool_ = &executor.context();
    }

    template <class Executor>
    void unwrap_as(const boost::asio::any_io_executor& executor) {
        if (executor.target_type() == typeid(Executor)) {
            unwrap(*executor.target<Executor>());
        } else if (executor.target_type() == typeid(boost::asio::strand<Executor>)) {
            unwrap(executor.target<boost::asio::strand<Executor>>()->get_inner_executor());
        }
    }

    boost::asio::io_context* io_ = nullptr;
    boost::asio::thread_pool* pool_ = nullptr;
};

} // namespace serial_router::detail
