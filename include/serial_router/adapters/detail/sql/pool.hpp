#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace serial_router::detail {

using SqlConnector = std::function<std::unique_ptr<SqlConnection>(std::chrono::milliseconds)>;

/// Lends connections, and opens one whenever none is idle. Thread-safe.
class SqlPool {
    using Clock = std::chrono::steady_clock;

    struct Pooled {
        std::unique_ptr<SqlConnection> connection;
        std::chrono::milliseconds timeout{};
        Clock::time_point idle_since;
    };

public:
    class Loan {
    public:
        Loan(SqlPool& pool, std::chrono::milliseconds timeout) : pool_(pool) {
            pool.wait_for_turn(timeout);
            try {
                pooled_ = pool.take_idle(timeout);
                reused_ = pooled_.connection != nullptr;
                if (!reused_) {
                    pooled_ = {pool.connect_(timeout), timeout, {}};
                    pooled_.connection->set_timeout(timeout);
                }
            } catch (...) {
                pool.give_back({});
                throw;
            }
        }
        Loan(const Loan&) = delete;
        Loan& operator=(const Loan&) = delete;
        ~Loan() { pool_.give_back(std::move(pooled_)); }

        [[nodiscard]] SqlConnection& connection() const { return *pooled_.connection; }
        [[nodiscard]] bool reused() const { return reused_; }

    private:
        SqlPool& pool_;
        Pooled pooled_;
        bool reused_ = false;
    };

    SqlPool(SqlConnector connect, std::size_t max_loans)
        : connect_(std::move(connect)), free_turns_(max_loans) {}

    void close_idle() {
        std::vector<Pooled> closing;
        const std::scoped_lock lock{mutex_};
        closing.swap(idle_);
    }

private:
    /// A firewall or a reboot can end a connection without a word. One that sat idle this long is
    /// tried before it is trusted with a write.
    static constexpr std::chrono::seconds trusted_idle_time{10};
    /// A connection with more statements is retired, which bounds the cost of ever-changing SQL.
    static constexpr std::size_t max_prepared = 256;

    void wait_for_turn(std::chrono::milliseconds timeout) {
        std::unique_lock lock{mutex_};
        if (!turn_freed_.wait_for(lock, timeout, [&] { return free_turns_ > 0; })) {
            throw SqlError(SqlErrorKind::timed_out,
                           "the database is locked: another write through this store took over " +
                               std::to_string(timeout.count()) + " ms");
        }
        --free_turns_;
    }

    Pooled pop_idle() {
        const std::scoped_lock lock{mutex_};
        if (idle_.empty()) {
            return {};
        }
        Pooled newest = std::move(idle_.back());
        idle_.pop_back();
        return newest;
    }

    Pooled take_idle(std::chrono::milliseconds timeout) {
        for (Pooled pooled = pop_idle(); pooled.connection; pooled = pop_idle()) {
            if (!pooled.connection->is_open() ||
                pooled.connection->prepared_count() > max_prepared) {
                continue;
            }
            try {
                if (pooled.timeout != timeout ||
                    Clock::now() - pooled.idle_since > trusted_idle_time) {
                    pooled.connection->set_timeout(timeout);
                    pooled.timeout = timeout;
                }
                return pooled;
            } catch (const SqlError&) {
                close_idle(); // The others are older still.
            }
        }
        return {};
    }

    void give_back(Pooled pooled) noexcept {
        if (pooled.connection && pooled.connection->in_transaction()) {
            pooled.connection.reset();
        }
        pooled.idle_since = Clock::now();
        {
            const std::scoped_lock lock{mutex_};
            ++free_turns_;
            if (pooled.connection) {
                idle_.push_back(std::move(pooled));
            }
        }
        turn_freed_.notify_one();
    }

    SqlConnector connect_;
    std::mutex mutex_;
    std::condition_variable turn_freed_;
    std::size_t free_turns_;
    std::vector<Pooled> idle_;
};

} // namespace serial_router::detail
