#pragma once

// Closing: drain the calls, linger for the deletes, stop.

#include <serial_router/detail/engine.hpp>

#include <algorithm>
#include <utility>

namespace serial_router::detail {

template <class Key, class Value>
void Engine<Key, Value>::begin_close(CloseCall<Key>& call) {
    closers_.push_back(&call);
    if (life_ == Life::stopped) {
        answer_closers();
        return;
    }
    life_ = Life::draining;
    finish_errands([](const Errand<Key, Value>& errand) { return errand.step != Step::clear; });
    last_tries_failed_ = false;
    call_timers_.set(call, call.deadline.value_or(never));
}

/// Once the calls have drained, gives the deletes that are owed until the first deadline of a
/// `close`. With none, each gets one more try, and a second delete its delay.
template <class Key, class Value>
void Engine<Key, Value>::linger() {
    if (life_ != Life::draining || open_calls_ > 0 || closers_.empty()) {
        return;
    }
    life_ = Life::lingering;
    retry_clear_at_ = now_;
    linger_until_ = never;
    for (const Call* closer : closers_) {
        linger_until_ = std::min(linger_until_, closer->deadline.value_or(never));
    }
    if (linger_until_ == never) {
        constexpr Millis longest_wait{5'000};
        linger_until_ =
            settings_.second_delete <= longest_wait ? now_ + settings_.second_delete : now_;
    }
    for (State* key : keys_) {
        if (key->marks.hurry(linger_until_)) {
            given_up_.undelivered.push_back(key->key);
        }
        touch(*key);
    }
    settle_touched();
}

template <class Key, class Value>
void Engine<Key, Value>::finish_close_if_done() {
    if (life_ != Life::lingering || open_calls_ > 0 ||
        loads_.out() + direct_reads_.out() + cache_jobs_.out() > 0 ||
        (keys_.size() > 0 && now_ < linger_until_)) {
        return;
    }
    life_ = Life::stopped;
    answer_closers();
}

template <class Key, class Value>
void Engine<Key, Value>::abandon() {
    if (life_ == Life::stopped) {
        return;
    }
    interrupt_all_calls();
    life_ = Life::stopped;
    set_gate();
    answer_closers();
}

template <class Key, class Value>
void Engine<Key, Value>::write_off_jobs() {
    for (const auto& job : groups_.all()) {
        for (Write* write : job->calls) {
            answer_early(*write,
                         failure(errc::outcome_unknown,
                                 "the executor was shut down while the store ran the write"));
        }
    }
}

template <class Key, class Value>
void Engine<Key, Value>::interrupt_all_calls() {
    while (Call* call = call_timers_.take_due(never)) {
        if (call->kind != Call::Kind::close) {
            interrupt(*call, Interruption::closing);
        }
    }
    for (Call* closer : closers_) {
        call_timers_.set(*closer, closer->deadline.value_or(never));
    }
    settle_touched();
}

/// Answers all of them once the engine has stopped, and until then those whose deadline has passed.
template <class Key, class Value>
void Engine<Key, Value>::answer_closers() {
    queue_unconfirmed_deletes();
    CloseReport<Key> report{.undelivered = {},
                            .forgotten = given_up_.forgotten,
                            .clear_undelivered = clears_done_ < clears_requested_};
    boost::unordered_flat_set<Key, KeyHash<Key>> listed;
    const auto list = [&](const Key& key) {
        if (listed.insert(key).second) {
            report.undelivered.push_back(key);
        }
    };
    std::ranges::for_each(given_up_.undelivered, list);
    for (const State* key : keys_) {
        if (!key->marks.idle()) {
            list(key->key);
        }
    }
    if (const std::uint64_t owed =
            report.undelivered.size() + report.forgotten + (report.clear_undelivered ? 1 : 0);
        owed > std::exchange(owed_when_reported_, owed)) {
        output_.events.push_back(
            {EventKind::undelivered_deletes,
             "the router closed while it owed " + std::to_string(owed) + " deletes to the cache"});
    }
    for (CloseCall<Key>* closer : std::exchange(closers_, {})) {
        if (life_ == Life::stopped || closer->deadline.value_or(never) <= now_) {
            closer->report = CloseReport<Key>(report);
            answer(*closer, nullptr);
        } else {
            closers_.push_back(closer);
        }
    }
    if (life_ == Life::lingering) {
        life_ = Life::draining; // the deadline has passed, and a later `close` takes it from here
    }
}

} // namespace serial_router::detail
