#pragma once

#include "chaos/board.hpp"
#include "chaos/ledger.hpp"

#include <serial_router/adapters/redis.hpp>
#include <serial_router/serial_router.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <random>
#include <utility>
#include <vector>

namespace chaos {

namespace sr = serial_router;

using Cache = sr::RedisCache<std::int64_t, Account>;
using Router = sr::SerialRouter<std::int64_t, Ledger, Cache>;

/// Makes one random call after another, and records each, until the board says stop. It runs on the
/// router's thread.
class Client {
public:
    /// The first `writers_per_worker` numbers write, and the others read.
    Client(Router& router, Board& board, sr::testing::HistoryRecorder& recorder, std::size_t number)
        : router_{router}, board_{board}, recorder_{recorder}, number_{number},
          timer_{router.get_executor()} {
        std::seed_seq seed{board.seed, board.worker, static_cast<std::uint32_t>(board.lives),
                           static_cast<std::uint32_t>(number)};
        random_.seed(seed);
    }

    void next() {
        if (board_.stop) {
            finished_ = true;
        } else if (number_ >= writers_per_worker) {
            read();
        } else if (board_.writes_allowed > 0) {
            --board_.writes_allowed;
            write();
        } else {
            rest();
        }
    }

    [[nodiscard]] bool finished() const { return finished_; }

private:
    using Row = Router::Row;
    using Call = sr::testing::HistoryRecorder::Call;
    /// Shared, because a write's function may still run after its deadline has passed.
    using Calls = std::shared_ptr<std::vector<Call>>;

    static sr::testing::HistoryValue stamp_of(const Row& row) {
        return row ? sr::testing::HistoryValue{row->stamp} : std::nullopt;
    }

    static Account incremented(const Row& row, Call& call, Board& board) {
        const Account next{board.new_stamp(), row.value_or(Account{}).total + 1};
        call.attempted(stamp_of(row), next.stamp);
        return next;
    }

    /// Any other exception is a fault of the product, and ends the worker.
    static bool never_ran(const std::exception_ptr& error) {
        try {
            std::rethrow_exception(error);
        } catch (const sr::Error& failure) {
            return failure.code() != sr::errc::outcome_unknown;
        } catch (const sr::Rejected&) {
            return true;
        }
    }

    std::int64_t below(std::int64_t limit) {
        return std::uniform_int_distribution<std::int64_t>{0, limit - 1}(random_);
    }

    bool one_in(std::int64_t count) { return below(count) == 0; }

    /// Low keys are the hot ones.
    std::int64_t some_key() { return board_.first_key + below(1 + below(board_.workload.keys)); }

    sr::Deadline some_deadline() {
        if (board_.workload.short_deadlines && one_in(4)) {
            return std::chrono::milliseconds{1 + below(200)};
        }
        return {};
    }

    void rest() {
        timer_.expires_after(std::chrono::milliseconds{5});
        timer_.async_wait([this](boost::system::error_code) { next(); });
    }

    void read() {
        if (one_in(16)) {
            read_many();
            return;
        }
        const std::int64_t key = some_key();
        auto done = [this, call = recorder_.begin_read(key)](const std::exception_ptr& error,
                                                             const Row& row) mutable {
            if (error) {
                rest();
                return;
            }
            call.returned(stamp_of(row));
            ++board_.reads;
            next();
        };
        if (one_in(1'000)) {
            router_.async_refresh(key, some_deadline(), std::move(done));
        } else {
            router_.async_get(key, some_deadline(), std::move(done));
        }
    }

    void read_many() {
        const std::array keys{some_key(), some_key(), some_key()};
        std::array calls{recorder_.begin_read(keys[0]), recorder_.begin_read(keys[1]),
                         recorder_.begin_read(keys[2])};
        router_.async_get_many(
            keys, some_deadline(),
            [this, calls](const std::exception_ptr& error, const std::vector<Row>& rows) mutable {
                if (error) {
                    rest();
                    return;
                }
                for (std::size_t i = 0; i < calls.size(); ++i) {
                    calls[i].returned(stamp_of(rows.at(i)));
                    ++board_.reads;
                }
                next();
            });
    }

    auto when_written(Calls calls) {
        return
            [this, calls = std::move(calls)](const std::exception_ptr& error, const auto& result) {
                if (error) {
                    if (never_ran(error)) {
                        std::ranges::for_each(*calls, &Call::refused);
                    } else {
                        ++board_.writes_in_doubt;
                    }
                    ++board_.failed_writes;
                    rest();
                    return;
                }
                std::ranges::for_each(*calls, &Call::acknowledged);
                board_.invalidations_pending += result.invalidation_pending ? 1 : 0;
                ++board_.acknowledged.at(number_);
                next();
            };
    }

    void write() {
        const std::int64_t key = some_key();
        const std::int64_t other = some_key();
        const auto calls = std::make_shared<std::vector<Call>>();
        if (key < other && one_in(5)) {
            update_both({key, other}, calls);
        } else if (is_counter(key) || one_in(4)) {
            calls->push_back(recorder_.begin_update(key));
            router_.async_update(
                key,
                [calls, &board = board_](const Row& row) {
                    return Row{incremented(row, calls->front(), board)};
                },
                some_deadline(), when_written(calls));
        } else if (one_in(8)) {
            calls->push_back(recorder_.begin_write(key, std::nullopt));
            router_.async_erase(key, some_deadline(), when_written(calls));
        } else {
            const Account account{.stamp = board_.new_stamp()};
            calls->push_back(recorder_.begin_write(key, account.stamp));
            router_.async_put(key, account, some_deadline(), when_written(calls));
        }
    }

    void update_both(std::array<std::int64_t, 2> keys, const Calls& calls) {
        for (const std::int64_t key : keys) {
            calls->push_back(recorder_.begin_update(key));
        }
        router_.async_write(
            keys,
            [keys, calls, &board = board_](sr::SqlTransaction& transaction) {
                for (std::size_t i = 0; i < keys.size(); ++i) {
                    const Row row = transaction.query_one<Account>(
                        "SELECT stamp, total FROM ledger WHERE id = ? FOR UPDATE", keys[i]);
                    const Account next = incremented(row, calls->at(i), board);
                    transaction.execute(
                        row ? "UPDATE ledger SET stamp = ?, total = ? WHERE id = ?"
                            : "INSERT INTO ledger (stamp, total, id) VALUES (?, ?, ?)",
                        next.stamp, next.total, keys[i]);
                }
            },
            some_deadline(), when_written(calls));
    }

    Router& router_;
    Board& board_;
    sr::testing::HistoryRecorder& recorder_;
    std::size_t number_;
    boost::asio::steady_timer timer_;
    std::minstd_rand random_;
    std::atomic<bool> finished_ = false;
};

} // namespace chaos
