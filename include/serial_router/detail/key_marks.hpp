#pragma once

#include <serial_router/detail/settings.hpp>
#include <serial_router/detail/step.hpp>
#include <serial_router/detail/time.hpp>

#include <algorithm>
#include <cstdint>

namespace serial_router::detail {

/// What a write did to the store, from best to worst for the cache.
enum class Effect : std::uint8_t { none, committed, in_doubt };

/// The write side of one key's state machine: its mark, and the deletes that it is owed.
///
/// A router keeps one mark per key, for as long as anything *holds* the key: the running group,
/// open guards, or a write in doubt. Marking drops the entry too, so while the key is held a mark
/// serves as the delete, and one call both ends a group and starts the next. On a plain cache a
/// mark is only that delete, and has no token.
class KeyMarks {
public:
    /// A writer is about to use the store, and needs a mark sent after this moment.
    void hold() noexcept {
        ++holders_;
        needs_mark_ = true;
    }

    void unhold(Effect effect, TimePoint now, const Settings& settings) noexcept {
        if (--holders_ == 0) {
            needs_mark_ = false;
            renew_at_ = never;
        }
        if (effect != Effect::none) {
            row_changed(now, settings);
        }
        if (effect == Effect::in_doubt) {
            doubt_until_ = now + settings.mark_ttl;
        }
        forget_failed_mark();
    }

    void row_changed(TimePoint now, const Settings& settings) noexcept {
        owe_delete();
        second_delete_at_ = after(now, settings.second_delete);
    }

    void owe_delete() noexcept {
        needs_delete_ = true;
        retry_at_ = never;
    }

    [[nodiscard]] Step wanted() const noexcept {
        if (needs_mark_) {
            return Step::mark;
        }
        if (retry_at_ != never) {
            return Step::none;
        }
        if (held()) {
            return needs_delete_ ? Step::mark : Step::none;
        }
        if (token_ != 0) {
            return Step::unmark;
        }
        return needs_delete_ ? Step::erase : Step::none;
    }

    /// `step`, which was wanted, is being sent. Returns its token: the standing one, or `fresh`.
    std::uint64_t begin(Step step, std::uint64_t fresh, TimePoint now,
                        const Settings& settings) noexcept {
        in_flight_ = true;
        deleting_ = needs_delete_;
        needs_mark_ = needs_delete_ = false;
        retry_at_ = never;
        if (step == Step::unmark) {
            token_spent_ = true; // even a failed unmark may land later, and must find no new mark
        } else if (step == Step::mark && settings.shared_cache) {
            if (token_ == 0 || token_spent_) {
                token_ = fresh;
                token_spent_ = token_confirmed_ = false;
            }
            sent_at_ = now;
            renew_at_ = holders_ > 0 ? now + settings.mark_ttl / 3 : never;
        }
        return token_;
    }

    void succeed(Step step, const Settings& settings) noexcept {
        in_flight_ = false;
        failures_ = 0;
        if (step == Step::unmark) {
            token_ = 0;
        } else if (step == Step::mark && settings.shared_cache) {
            token_confirmed_ = true;
            commit_by_ = sent_at_ + (settings.mark_ttl - settings.mark_ttl / 3);
        }
    }

    void fail(TimePoint now, std::uint64_t random, const Settings& settings) noexcept {
        in_flight_ = false;
        needs_delete_ = needs_delete_ || deleting_ || !settings.shared_cache;
        // From 4 ms up to a second, less a random part, so that keys do not retry in step.
        const std::uint64_t backoff = std::uint64_t{4} << failures_;
        retry_at_ = now + Millis{backoff - random % (backoff / 2)};
        failures_ = std::min<std::uint8_t>(failures_ + 1, 8);
        forget_failed_mark();
    }

    [[nodiscard]] TimePoint next_wake() const noexcept {
        return std::min({retry_at_, renew_at_, doubt_until_, second_delete_at_});
    }

    void wake(TimePoint now) noexcept {
        for (TimePoint* moment : {&renew_at_, &doubt_until_, &second_delete_at_}) {
            if (*moment <= now) {
                *moment = never;
                owe_delete();
            }
        }
        if (retry_at_ <= now) {
            retry_at_ = never;
        }
    }

    /// Retries now, and gives up waiting for whatever is due after `limit`. Returns whether a
    /// delayed delete was given up. The mark of a write in doubt is left to expire.
    bool hurry(TimePoint limit) noexcept {
        retry_at_ = never;
        const bool leaves_doubt = doubt_until_ != never && doubt_until_ > limit;
        if (leaves_doubt) {
            doubt_until_ = never;
            token_ = 0;
        }
        const bool deletes_early = second_delete_at_ != never && second_delete_at_ > limit;
        if (deletes_early) {
            second_delete_at_ = never;
            owe_delete();
        }
        return leaves_doubt || deletes_early;
    }

    /// Whether the cache may disagree with the store, now or at any moment.
    [[nodiscard]] bool busy() const noexcept {
        return held() || needs_delete_ || in_flight_ || token_ != 0;
    }

    /// Whether `busy` should end with the next cache call, so that a load does well to wait for it.
    [[nodiscard]] bool ending() const noexcept { return busy() && !held() && failures_ == 0; }

    [[nodiscard]] bool idle() const noexcept { return !busy() && second_delete_at_ == never; }
    [[nodiscard]] bool has_holders() const noexcept { return holders_ > 0; }
    [[nodiscard]] bool owes_delete() const noexcept { return needs_delete_; }
    [[nodiscard]] bool failing() const noexcept { return failures_ > 0; }
    [[nodiscard]] bool in_doubt() const noexcept { return doubt_until_ != never; }
    [[nodiscard]] TimePoint commit_by() const noexcept { return commit_by_; }

private:
    [[nodiscard]] bool held() const noexcept { return holders_ > 0 || in_doubt(); }

    /// A refused write owes nothing. If its mark landed after all, it expires.
    void forget_failed_mark() noexcept {
        if (!held() && !in_flight_ && !needs_delete_ && !token_confirmed_) {
            token_ = 0;
        }
    }

    std::uint64_t token_ = 0;
    TimePoint sent_at_;
    TimePoint commit_by_ = never;
    TimePoint renew_at_ = never;
    TimePoint retry_at_ = never;
    TimePoint doubt_until_ = never;
    TimePoint second_delete_at_ = never;
    std::uint32_t holders_ = 0;
    std::uint8_t failures_ = 0;
    bool needs_mark_ = false;
    bool needs_delete_ = false;
    bool in_flight_ = false;
    bool deleting_ = false; ///< The call in flight carries a delete that was owed.
    bool token_confirmed_ = false;
    bool token_spent_ = false;
};

} // namespace serial_router::detail
