#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace service {

/// The rivals' connections, opened on demand up to a limit. Thread-safe.
template <class Connection>
class Pool {
public:
    using Owned = std::unique_ptr<Connection>;

    Pool(std::size_t limit, std::function<Owned()> open) : open_(std::move(open)), free_(limit) {}

    /// Gives `work(connection)`. A connection on which that throws is closed.
    template <class Work>
    auto with(const Work& work) {
        Loan loan{*this};
        if (!loan.connection) {
            loan.connection = open_();
        }
        try {
            return work(*loan.connection);
        } catch (...) {
            loan.connection.reset();
            throw;
        }
    }

private:
    struct Loan {
        explicit Loan(Pool& lender) : pool(lender) {
            std::unique_lock lock{pool.mutex_};
            pool.freed_.wait(lock, [this] { return pool.free_ > 0; });
            --pool.free_;
            if (!pool.idle_.empty()) {
                connection = std::move(pool.idle_.back());
                pool.idle_.pop_back();
            }
        }
        Loan(const Loan&) = delete;
        Loan& operator=(const Loan&) = delete;
        ~Loan() {
            {
                const std::scoped_lock lock{pool.mutex_};
                ++pool.free_;
                pool.idle_.push_back(std::move(connection));
            }
            pool.freed_.notify_one();
        }

        Pool& pool;
        Owned connection;
    };

    std::function<Owned()> open_;
    std::mutex mutex_;
    std::condition_variable freed_;
    std::size_t free_;
    std::vector<Owned> idle_;
};

} // namespace service
