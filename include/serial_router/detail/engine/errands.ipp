#pragma once

// Calls that join no key's queue: clearing the whole cache, and an audit's samples and readings.

#include <serial_router/detail/engine.hpp>

#include <algorithm>
#include <utility>

namespace serial_router::detail {

template <class Key, class Value>
void Engine<Key, Value>::admit_errand(Errand<Key, Value>& errand) {
    accept(errand, 1);
    if (std::exception_ptr error = refusal(errand, 0)) {
        finish(errand, std::move(error));
        return;
    }
    errands_.push_back(&errand);
    if (errand.step == Step::clear && errand.ticket == 0) {
        errand.ticket = request_clear();
        retry_clear_at_ = now_;
    }
    finish_cleared_errands();
}

/// Reads bypass the cache, and nothing fills it, until a clear sent after this has succeeded.
template <class Key, class Value>
std::uint64_t Engine<Key, Value>::request_clear() {
    ++clears_requested_;
    review_cache_use();
    return clears_requested_;
}

template <class Key, class Value>
void Engine<Key, Value>::offer_sample(const Key& key) {
    finish_errands([&](Errand<Key, Value>& errand) {
        if (errand.step == Step::sample) {
            errand.key.emplace(key);
        }
        return errand.step == Step::sample;
    });
}

template <class Key, class Value>
void Engine<Key, Value>::start_errands() {
    const auto cache_job_out = [this](Step step) {
        return std::ranges::any_of(cache_jobs_.all(),
                                   [&](const auto& job) { return job->step == step; });
    };
    const auto cache_has_room = [this] { return cache_jobs_.out() < settings_.workers; };
    // A fill that is still on its way could land after the clear.
    if (clears_done_ < clears_requested_ && now_ >= retry_clear_at_ && cache_has_room() &&
        !cache_job_out(Step::clear) && !cache_job_out(Step::fill)) {
        start_errand(cache_jobs_.take(Step::clear), clears_requested_);
    }
    for (std::size_t i = 0; i < errands_.size(); ++i) {
        Errand<Key, Value>& errand = *errands_[i];
        const bool reads_store = errand.step == Step::direct_read;
        if (errand.ticket == 0 && errand.key &&
            (reads_store ? direct_reads_.out() < settings_.direct_readers : cache_has_room())) {
            Batch& job = (reads_store ? direct_reads_ : cache_jobs_).take(errand.step);
            job.keys.push_back(*errand.key);
            start_errand(job, errand.ticket = ++last_token_);
        }
    }
}

template <class Key, class Value>
void Engine<Key, Value>::start_errand(Batch& job, std::uint64_t ticket) {
    job.ticket = ticket;
    send(job);
}

template <class Key, class Value>
void Engine<Key, Value>::finish_errand_job(Batch& job) {
    if (job.step == Step::clear && job.error) {
        report_cache_error(job.error);
        // A try that fails for one server of several still empties the others, so they grow rare.
        const std::uint64_t backoff = std::uint64_t{50} << failed_clears_;
        failed_clears_ = std::min(failed_clears_ + 1, 5);
        retry_clear_at_ = now_ + Millis{backoff + random() % backoff};
        finish_errands([&](const Errand<Key, Value>& errand) {
            return errand.step == Step::clear && !waits_for_retries();
        });
    } else if (job.step == Step::clear) {
        clears_done_ = job.ticket;
        failed_clears_ = 0;
        finish_cleared_errands();
    } else {
        // An entry that the router would not serve now is not worth auditing.
        const State* key = keys_.find(job.keys.front());
        const bool served = stats_.cache_in_use && (key == nullptr || !key->write_pending());
        finish_errands([&](Errand<Key, Value>& errand) {
            if (errand.step != job.step || errand.ticket != job.ticket) {
                return false;
            }
            if (!job.error && (job.step == Step::direct_read || served)) {
                errand.rows.swap(job.rows);
                errand.entries.swap(job.entries);
            }
            return true;
        });
    }
    (job.step == Step::direct_read ? direct_reads_ : cache_jobs_).give_back(job);
}

template <class Key, class Value>
void Engine<Key, Value>::finish_cleared_errands() {
    finish_errands([&](const Errand<Key, Value>& errand) {
        return errand.step == Step::clear && errand.ticket <= clears_done_;
    });
}

/// Ends the errands that `is_over` picks, each with whatever it has got.
template <class Key, class Value>
template <std::predicate<Errand<Key, Value>&> Picker>
void Engine<Key, Value>::finish_errands(Picker is_over) {
    std::erase_if(errands_, [&](Errand<Key, Value>* errand) {
        if (!is_over(*errand)) {
            return false;
        }
        errand->invalidation_pending = errand->step == Step::clear && errand->ticket > clears_done_;
        finish(*errand);
        return true;
    });
    set_gate();
}

} // namespace serial_router::detail
