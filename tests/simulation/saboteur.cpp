#include "saboteur.hpp"

namespace simulation {

using sr::detail::Step;

void Saboteur::before(Batch& job) {
    const Sabotage sabotage = world_.run.sabotage;
    if (sabotage == Sabotage::write_without_mark && job.step == Step::mark) {
        job.ttl = {}; // Only the delete is left.
    } else if (sabotage == Sabotage::failed_unmark_ignored && job.step == Step::unmark &&
               world_.strikes(50)) {
        job.claims.clear(); // It is lost on the way, and nobody is told.
    } else if (sabotage == Sabotage::lease_under_mark && job.step == Step::lease) {
        for (const auto& claim : job.claims) {
            if (world_.shared_cache.marks(claim.key) > 0) {
                world_.shared_cache.evict(claim.key);
            }
        }
    } else if (sabotage == Sabotage::lease_token_reused && !deletes(job.step)) {
        std::ranges::for_each(job.claims, [](auto& claim) { claim.token = {}; });
        std::ranges::for_each(job.fills, [](auto& fill) { fill.token = {}; });
    }
}

void Saboteur::after(Batch& job, TimePoint arrival) {
    const auto at = [&](Step step, Sabotage sabotage) {
        return job.step == step && world_.run.sabotage == sabotage;
    };
    using enum Sabotage;
    if (at(Step::mark, write_after_failed_mark)) {
        job.error = nullptr;
    } else if (at(Step::unmark, unmark_drops_all_marks) || at(Step::erase, delete_drops_marks)) {
        evict_keys(job);
    } else if (at(Step::lease, lease_request_resent)) {
        resend_lease(job);
    } else if (at(Step::load, load_shared_after_it_began)) {
        share_open_loads(job, arrival);
    } else if (at(Step::fill, refused_fill_shared)) {
        job.accepted.assign(job.accepted.size(), true);
    }
}

void Saboteur::evict_keys(const Batch& job) {
    std::ranges::for_each(job.claims, [&](auto& claim) { world_.shared_cache.evict(claim.key); });
    std::ranges::for_each(job.keys, [&](Key key) { world_.shared_cache.evict(key); });
}

void Saboteur::resend_lease(const Batch& job) {
    world_.time.after(
        world_.random.within(world_.scenario.options.mark_ttl),
        [this, claims = job.claims, ttl = job.ttl] { world_.shared_cache.lease(claims, ttl); });
}

void Saboteur::share_open_loads(Batch& job, TimePoint arrival) {
    for (std::size_t i = 0; i < job.rows.size(); ++i) {
        OpenLoad& open = open_loads_[job.keys[i]];
        if (open.until > world_.now()) {
            job.rows[i] = open.row;
        } else {
            open = {job.rows[i], arrival};
        }
    }
}

} // namespace simulation
