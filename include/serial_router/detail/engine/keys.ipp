#pragma once

// Settling a key: filing it under the steps that it wants, and ending its state.

#include <serial_router/detail/engine.hpp>

#include <algorithm>
#include <utility>

namespace serial_router::detail {

template <class Key, class Value>
void Engine<Key, Value>::touch(State& key) noexcept {
    if (!key.Link<Touched>::is_linked()) {
        touched_.push_back(key);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::settle_touched() {
    while (!touched_.empty()) {
        State& key = touched_.front();
        touched_.pop_front();
        settle(key);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::settle(State& key) {
    // A write joined all its queues in one step, so writes meet in the same order everywhere, and
    // the oldest is always at the head of all of its own.
    if (Place* head = key.queue.begin_turn(); head != nullptr && --head->call->waiting == 0) {
        hold_keys(static_cast<Write&>(*head->call));
    }
    if (local_ != nullptr && life_ != Life::stopped) {
        use_local_cache(key);
    }
    if (key.queue.turn_due()) {
        touch(key);
        return;
    }
    key.Link<Touched>::unlink(); // whatever touched it meanwhile has been dealt with
    const bool unused = key.unused();
    if (unused && key.marks.idle()) {
        drop(key);
        return;
    }
    set_in_backlog(key, unused);
    set_flag(key, key.write_pending());
    file(key);
    if (!unused || key.changing() || stats_.backlog <= settings_.max_backlog / 2) {
        return;
    }
    if (!key.marks.busy() && key.marks.hurry(now_)) {
        touch(key); // its second delete goes early, well before any need be forgotten
    } else if (stats_.backlog > settings_.max_backlog) {
        forget(key);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::file(State& key) {
    const auto refile = [&key]<class Tag>(std::array<LinkedList<State, Tag>, step_count>& lanes,
                                          Step& filed, Step wanted) {
        if (wanted != filed) {
            key.Link<Tag>::unlink();
            filed = wanted;
            if (wanted != Step::none) {
                lanes[static_cast<std::size_t>(wanted)].push_back(key);
            }
        }
    };
    const Step change = key.wanted_change();
    refile(read_lanes_, key.filed_read, key.wanted_read(stats_.cache_in_use, settings_));
    // On a plain cache a mark is an erase, and shares its batches.
    refile(change_lanes_, key.filed_change,
           change == Step::mark && !settings_.shared_cache ? Step::erase : change);

    if (key.cohort &&
        (key.filed_read == Step::load || (key.filed_read != Step::lookup && !key.looking_up()))) {
        leave_cohort(key);
    }
    if (!key.wants_direct_read()) {
        key.Link<DirectLane>::unlink();
    } else if (!key.Link<DirectLane>::is_linked()) {
        direct_lane_.push_back(key);
    }
    if (const TimePoint due = key.next_wake(); due == never) {
        key.TimerLink::unlink();
        key.due = never;
    } else if (due != key.due) {
        key_timers_.set(key, due);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::leave_cohort(State& key) noexcept {
    const auto cohort = std::exchange(key.cohort, nullptr);
    if (key.filed_read == Step::load) {
        key.Link<ReadLane>::unlink();
        cohort->missed.push_back(key);
    }
    if (--cohort->looking_up == 0) {
        auto& loads = read_lanes_[static_cast<std::size_t>(Step::load)];
        loads.splice(loads.end(), cohort->missed);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::set_flag(State& key, bool raised) noexcept {
    if (!gate_.in_use() || std::exchange(key.flag_raised, raised) == raised) {
        return;
    }
    if (raised) {
        gate_.raise(key.hash);
    } else {
        gate_.lower(key.hash);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::set_in_backlog(State& key, bool in_backlog) noexcept {
    if (std::exchange(key.in_backlog, in_backlog) != in_backlog) {
        stats_.backlog = in_backlog ? stats_.backlog + 1 : stats_.backlog - 1;
    }
    // A key whose delete keeps failing goes on ageing while calls use it.
    if (!in_backlog && !(key.marks.failing() && key.marks.busy())) {
        key.Link<Owed>::unlink();
    } else if (!key.Link<Owed>::is_linked()) {
        key.owed_since = now_;
        owed_.push_back(key);
    }
}

template <class Key, class Value>
void Engine<Key, Value>::drop(State& key) {
    if (key.cohort) {
        leave_cohort(key);
    }
    set_flag(key, false);
    set_in_backlog(key, false);
    keys_.drop(key);
}

/// Makes room in a full backlog.
template <class Key, class Value>
void Engine<Key, Value>::forget(State& key) {
    // The mark of a write in doubt has dropped the entry already.
    const bool stale = key.marks.owes_delete() && (key.marks.failing() || !key.marks.in_doubt());
    const bool was_in_use = stats_.cache_in_use;
    queue_owed_delete(key);
    // Without the key's state, reads are safe again once its entry is gone and its write in doubt
    // has settled. Its mark does not vouch for the latter, since the cache may lose that.
    TimePoint safe_at = now_;
    if (stale && settings_.clears) {
        request_clear();
    } else if (stale) {
        safe_at = after(now_, std::max(settings_.ttl, settings_.absent_ttl));
    }
    if (key.marks.in_doubt()) {
        safe_at = std::max(safe_at, now_ + settings_.mark_ttl);
    }
    if (safe_at > now_) {
        distrust_until_ = std::max(safe_at, distrust_until_.value_or(now_));
        review_cache_use();
    }
    if (given_up_.forgotten++ == 0 || was_in_use != stats_.cache_in_use) {
        output_.events.push_back(
            {EventKind::backlog_overflow,
             "more keys are owed a delete than Options::max_backlog allows; reads bypass the "
             "cache for as long as a forgotten one could be stale"});
    }
    drop(key);
}

/// Tells the retry queues of the delayed deletes that a write is owed.
template <class Key, class Value>
void Engine<Key, Value>::queue_later_deletes(State& key, Effect effect) {
    if (retry_queues_.empty() || effect == Effect::none) {
        return;
    }
    key.unqueued_delete = true;
    const Millis delay = effect == Effect::in_doubt ? settings_.mark_ttl : settings_.second_delete;
    if (delay < longest_delay) {
        for (OwedDeletes<Key>* queue : retry_queues_) {
            queue->add(key.key, delay);
        }
    }
}

template <class Key, class Value>
void Engine<Key, Value>::queue_owed_delete(State& key) {
    if (std::exchange(key.unqueued_delete, false)) {
        for (OwedDeletes<Key>* queue : retry_queues_) {
            queue->add(key.key, Millis{0});
        }
    }
}

template <class Key, class Value>
void Engine<Key, Value>::queue_unconfirmed_deletes() {
    for (State* key : keys_) {
        queue_owed_delete(*key);
    }
}

/// For jitter only.
template <class Key, class Value>
std::uint64_t Engine<Key, Value>::random() noexcept {
    return mix_bits(++random_state_);
}

} // namespace serial_router::detail
