#pragma once

#include <serial_router/adapters/detail/outbox/session.hpp>
#include <serial_router/adapters/sql_outbox_options.hpp>
#include <serial_router/retry_queue.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

namespace serial_router::detail::outbox {

/// All of a `SqlOutbox` that needs no C++ type: when to look at the tables, and when to sleep.
class Reader {
    using Clock = std::chrono::steady_clock;
    using Millis = std::chrono::milliseconds;

public:
    Reader(Schema schema, const std::string& cache_name, const SqlOutboxOptions& options)
        : schema_(std::move(schema)), options_(options), cache_name_(cache_name),
          group_("shared:" + cache_name) {
        constexpr std::size_t longest_name = 200;
        if (cache_name.empty() || cache_name.size() > longest_name ||
            cache_name.find('\0') != std::string::npos) {
            throw std::invalid_argument(
                "serial_router: an outbox's cache name must be 1 to 200 bytes, none of them NUL");
        }
        for (const Millis time :
             {options.poll_interval, options.redeliver_after, options.retention}) {
            if (time <= Millis::zero() || time > longest_time) {
                throw std::invalid_argument(
                    "serial_router: SqlOutboxOptions::poll_interval, "
                    "redeliver_after and retention must be 1 ms to 30 days");
            }
        }
    }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    ~Reader() {
        try {
            if (in_process_ && session_) {
                session_->leave(group_);
            }
        } catch (...) { // NOLINT(bugprone-empty-catch): the group expires instead.
        }
    }

    [[nodiscard]] const Schema& schema() const { return schema_; }

    void subscribe(bool in_process) {
        in_process_ = in_process;
        group_ = in_process ? "process:" + std::to_string(random_id()) + ":" : "shared:";
        group_ += cache_name_;
    }

    /// The batch's `keys` are `KeyParts`.
    DeleteBatch<std::string> receive(std::size_t most, Millis wait) {
        if (most == 0) {
            throw std::invalid_argument("serial_router: an outbox cannot receive 0 deletes");
        }
        const Clock::time_point deadline = Clock::now() + std::min(wait, longest_time);
        on_session([&] {
            do {
                rest(deadline);
                look(most);
            } while (claim_.batches.empty() && Clock::now() < deadline);
        });
        if (claim_.everything) {
            claim_.parts.clear();
        }
        const std::size_t width = schema_.names().parts();
        given_ = static_cast<std::ptrdiff_t>(std::min(claim_.parts.size() / width, most) * width);
        return {KeyParts(claim_.parts.begin(), claim_.parts.begin() + given_), claim_.everything,
                lag_};
    }

    void acknowledge() {
        claim_.parts.erase(claim_.parts.begin(), claim_.parts.begin() + std::exchange(given_, 0));
        if (claim_.parts.empty() && !claim_.batches.empty()) {
            // If this fails, the claim lapses and the batches are delivered again.
            const Claim delivered = std::exchange(claim_, {});
            on_session([&] { session_->delete_batches(delivered.batches); });
        }
    }

private:
    static constexpr Millis longest_time = std::chrono::days{30};
    static constexpr int heartbeats_per_retention = 12;
    /// Under load, younger changes wait for the next look by any relay, so that the number of
    /// fan-outs does not grow with the number of relays.
    static constexpr Millis youngest{5};
    /// Keeps a batch's row far below every database's limit on the size of a message.
    static constexpr std::size_t max_changes_per_batch = 1024;

    template <class Work>
    void on_session(const Work& work) {
        try {
            if (!session_) {
                session_.emplace(schema_);
                next_heartbeat_ = {};
                watching_ = quiet_ = false;
            }
            work();
        } catch (...) {
            session_.reset();
            throw;
        }
    }

    void heartbeat() {
        try {
            schema_.check(session_->connection());
        } catch (const SqlError& error) {
            missed_changes_ = missed_changes_ || error.kind() == SqlErrorKind::mismatch;
            throw;
        }
        session_->join(group_, options_.retention, missed_changes_);
        missed_changes_ = false;
        session_->drop_dead_groups();
        next_heartbeat_ = Clock::now() + options_.retention / heartbeats_per_retention;
    }

    void look(std::size_t most) {
        if (Clock::now() >= next_heartbeat_) {
            heartbeat();
        }
        session_->connection().await_notification(Millis::zero()); // This look answers them.
        Survey survey = session_->survey();
        if (!survey.registered) {
            heartbeat();
            survey = session_->survey();
        }
        lag_ = Millis::zero();
        for (const auto& since : {survey.first_change, survey.oldest_batch}) {
            lag_ = since ? std::max({lag_, Millis{survey.now - *since}, Millis{1}}) : lag_;
        }
        const bool was_quiet = std::exchange(quiet_, !survey.first_change && !survey.claimable);
        next_look_ = Clock::now() + options_.poll_interval;
        took_ = false;
        if (quiet_ || !claim_.batches.empty()) {
            return;
        }
        if (std::exchange(watching_, false)) {
            session_->unwatch();
        }
        const bool fans_out = survey.first_change &&
                              (was_quiet || session_->in_backlog() ||
                               std::abs(survey.now - *survey.first_change) >= youngest.count());
        if (fans_out || survey.claimable) {
            claim_ = session_->take(fans_out ? std::min(most, max_changes_per_batch) : 0, most,
                                    survey.now, options_.redeliver_after);
        }
        took_ = !claim_.batches.empty();
        if (session_->in_backlog() || (survey.claimable && took_)) {
            next_look_ = {};
        }
        if (!claim_.everything && claim_.parts.empty()) {
            acknowledge(); // Every key in it had a NULL.
        }
    }

    /// Waits until there may be something to take.
    void rest(Clock::time_point deadline) {
        if (!claim_.batches.empty()) {
            return;
        }
        Clock::time_point until = next_look_;
        if (quiet_ && session_->can_watch()) {
            const Watch watch = watching_ ? Watch::mine : session_->watch();
            if (watch == Watch::mine && !std::exchange(watching_, true)) {
                return; // A change since the last look did not notify.
            }
            if (watch != Watch::none) {
                // Nobody announces that a claim has lapsed, or that the watcher has died.
                until = Clock::now() + options_.redeliver_after;
            }
        }
        until = std::min({until, next_heartbeat_, deadline});
        if (took_) {
            std::this_thread::sleep_until(until); // Its own fan-out would wake it.
        } else {
            session_->connection().await_notification(std::clamp<Millis>(
                ceil<Millis>(until - Clock::now()), Millis::zero(), std::chrono::hours{1}));
        }
    }

    Schema schema_;
    SqlOutboxOptions options_;
    std::string cache_name_;
    std::string group_;
    bool in_process_ = false;
    /// The triggers were seen to be missing since the group last got everything.
    bool missed_changes_ = false;

    std::optional<Session> session_;
    Clock::time_point next_heartbeat_;
    Clock::time_point next_look_;
    bool quiet_ = false; ///< The last look found nothing to take.
    bool took_ = false;  ///< It claimed a batch.
    bool watching_ = false;
    Millis lag_{0};

    /// Outlives a session, and is given out again until it is acknowledged.
    Claim claim_;
    std::ptrdiff_t given_ = 0;
};

} // namespace serial_router::detail::outbox
