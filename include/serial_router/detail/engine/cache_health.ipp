#pragma once

// Whether reads use the cache at all.

#include <serial_router/detail/engine.hpp>

#include <algorithm>
#include <utility>

namespace serial_router::detail {

template <class Key, class Value>
void Engine<Key, Value>::judge_cache_by(const Batch& job) {
    if (job.error) {
        report_cache_error(job.error);
    }
    if (!job.error || std::find(job.failed.begin(), job.failed.end(), false) != job.failed.end()) {
        breaker_.succeeded();
    } else if (job.failed.empty() || life_ == Life::lingering) {
        breaker_.failed(now_);
        last_tries_failed_ = life_ == Life::lingering && now_ >= linger_until_ && breaker_.open();
    }
}

template <class Key, class Value>
void Engine<Key, Value>::report_cache_error(const std::exception_ptr& error) {
    ++stats_.cache_errors;
    output_.events.push_back({EventKind::cache_error, "a call to the cache failed", error});
}

template <class Key, class Value>
void Engine<Key, Value>::watch_cache() {
    for (const auto& job : cache_jobs_.all()) {
        if (job->overdue_at <= now_) {
            job->overdue_at = never;
            breaker_.timed_out(now_);
        }
    }
    if (breaker_.open() != reported_down_) {
        reported_down_ = breaker_.open();
        output_.events.push_back(
            reported_down_
                ? Event{EventKind::cache_down, "the cache is failing; reads go to the store"}
                : Event{EventKind::cache_up, "the cache answers again"});
    }
    if (distrust_until_ && *distrust_until_ <= now_) {
        distrust_until_.reset();
    }
}

template <class Key, class Value>
void Engine<Key, Value>::bypass_cache(bool bypass) {
    bypassed_by_user_ = bypass;
    review_cache_use();
}

template <class Key, class Value>
void Engine<Key, Value>::set_relay_behind(bool behind) {
    relays_behind_ += behind ? 1 : -1;
    review_cache_use();
}

template <class Key, class Value>
void Engine<Key, Value>::review_cache_use() {
    const bool in_use = !breaker_.open() && !bypassed_by_user_ && !distrust_until_ &&
                        relays_behind_ == 0 && clears_done_ == clears_requested_;
    if (std::exchange(stats_.cache_in_use, in_use) == in_use) {
        return;
    }
    set_gate();
    for (State* key : keys_) {
        if (key->cancel_fill() || key->queue.reader_count() > 0) {
            touch(*key);
        }
    }
}

template <class Key, class Value>
void Engine<Key, Value>::set_gate() noexcept {
    const bool sampling = std::ranges::any_of(
        errands_, [](const auto* errand) { return errand->step == Step::sample; });
    gate_.set_shut(!stats_.cache_in_use || life_ != Life::open || sampling);
}

} // namespace serial_router::detail
