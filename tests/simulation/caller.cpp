#include "caller.hpp"

#include <serial_router/detail/describe_error.hpp>

#include <algorithm>
#include <array>

namespace simulation {

using Kind = sr::detail::Call::Kind;

void Caller::begin(Record& record) {
    const Scenario& scenario = world_.scenario;
    const Micros patience = 4 * (scenario.store_latency + scenario.cache_latency) + scenario.gap;
    world_.trace(
        [&] { return "router " + name(record.node->id()) + " is asked: " + record.label; });
    record.submitted = world_.now();
    if (world_.strikes(record.call->kind == Kind::close ? 50 : scenario.deadlines)) {
        record.deadline = record.call->deadline = world_.now() + world_.random.within(patience);
    }
    if (world_.strikes(scenario.cancellations)) {
        world_.time.after(world_.random.within(patience), [this, &record] {
            if (record.answers == 0) {
                world_.trace([&] { return "cancels " + record.label; });
                record.call->retain();
                record.node->send(record.call->cancellation);
            }
        });
    }
}

Answer Caller::finish(Record& record) {
    const sr::detail::Call& call = *record.call;
    world_.trace([&] {
        return "router " + name(record.node->id()) + " answers " + record.label + ": " +
               (call.error ? sr::detail::describe(call.error) : "done") +
               (call.invalidation_pending ? ", invalidation pending" : "");
    });
    if (++record.answers > 1) {
        world_.violation(record.label + " was answered twice");
    }
    if (call.invalidation_pending) {
        world_.count("an invalidation was pending");
    }
    check_punctual(record);
    return call.error ? classify(call.error) : Answer::success;
}

void Caller::check_punctual(const Record& record) {
    const Scenario& scenario = world_.scenario;
    const Kind kind = record.call->kind;
    const TimePoint deadline = record.deadline.value_or(
        kind == Kind::close ? sr::detail::never
                            : sr::detail::after(record.submitted, scenario.options.timeout));
    const bool borrows_caller =
        kind == Kind::write &&
        static_cast<sr::detail::WriteCall<Key, Value>*>(record.call)->borrows_caller;
    const Micros slack = 3 * scenario.round_latency + Micros{100};
    if (!borrows_caller && record.node->paused_until() < record.submitted &&
        world_.now() - slack > deadline) {
        world_.violation(record.label + " was answered after its deadline");
    }
}

Answer Caller::classify(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const sr::Error& own) {
        constexpr std::array<std::pair<sr::errc, const char*>, 5> names{
            {{sr::errc::overloaded, "overloaded"},
             {sr::errc::timed_out, "timed_out"},
             {sr::errc::closed, "closed"},
             {sr::errc::cache_unavailable, "cache_unavailable"},
             {sr::errc::outcome_unknown, "outcome_unknown"}}};
        const auto* known =
            std::ranges::find_if(names, [&](const auto& each) { return own.code() == each.first; });
        world_.count(known == names.end() ? "a call was cancelled" : known->second);
        return own.code() == sr::errc::outcome_unknown ? Answer::in_doubt : Answer::never_ran;
    } catch (const testing::InjectedFailure&) {
        return Answer::in_doubt;
    } catch (const testing::ConstraintViolation&) {
        return Answer::violates_constraint;
    } catch (const sr::Rejected&) {
        return Answer::refused;
    } catch (const Refusal&) {
        return Answer::refused;
    } catch (...) {
        world_.violation("an unexpected error: " + sr::detail::describe(error));
        return Answer::in_doubt;
    }
}

void Caller::check_all_finished() {
    for (const Record& record : records_) {
        if (record.node->alive() && record.call != nullptr) {
            world_.violation(record.label + " was never " +
                             (record.answers == 0 ? "answered" : "freed"));
        }
    }
}

} // namespace simulation
