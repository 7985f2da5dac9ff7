#pragma once

#include <serial_router/adapters/detail/redis/alarm.hpp>
#include <serial_router/adapters/detail/redis/answers.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/adapters/detail/redis/cluster.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/link.hpp>
#include <serial_router/adapters/detail/redis/operation.hpp>
#include <serial_router/adapters/detail/redis/sentinels.hpp>
#include <serial_router/adapters/detail/redis/slots.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// Takes each row of an operation to the primary that has its key.
///
/// A row is sent again only after MOVED, ASK, TRYAGAIN or NOSCRIPT, by which the server says that
/// it ran nothing, and never after the operation's deadline. So no command runs twice.
class Routes {
public:
    /// Gets an error if the operation has failed as a whole.
    using OnFinished = std::function<void(const OperationPtr&, std::exception_ptr)>;

    Routes(Context& context, OnFinished on_finished)
        : context_(&context), on_finished_(std::move(on_finished)), alarm_(context.turns) {
        Link::OnDone on_done = [this](Link& link, const CallPtr& call, std::string_view fault) {
            conclude(link, call, fault);
        };
        const Endpoint& endpoint = context.settings.endpoint();
        if (endpoint.topology == Topology::cluster) {
            scout_ = &cluster_.emplace(context, std::move(on_done));
            return;
        }
        only_link_.emplace(context, std::move(on_done));
        if (endpoint.topology == Topology::sentinel) {
            scout_ = &sentinels_.emplace(context, *only_link_);
        } else {
            only_link_->connect_to(endpoint.addresses.front());
        }
    }

    Routes(const Routes&) = delete;
    Routes& operator=(const Routes&) = delete;
    ~Routes() = default;

    void brief(const std::shared_ptr<Attachment>& caller) {
        if (only_link_) {
            only_link_->brief(caller);
            return;
        }
        for (const auto& [label, node] : cluster_->nodes()) {
            node.link.brief(caller);
        }
    }

    void start(const OperationPtr& operation) {
        operation->answers.resize(operation->keys.size());
        const CallPtr call = new_call(operation, 0, operation->started);
        call->rows.resize(operation->keys.size());
        std::iota(call->rows.begin(), call->rows.end(), 0);
        // An earlier step may have used up the time, and a lease that comes late is an orphan.
        operation->started < operation->deadline ? route(call) : fail_late(*call);
    }

private:
    static constexpr std::chrono::milliseconds pause{5};
    /// After so many, the nodes disagree, and it takes a pause for them to settle.
    static constexpr int prompt_refusals = 3;

    using Calls = std::vector<std::pair<Link*, CallPtr>>;

    [[nodiscard]] static CallPtr new_call(const OperationPtr& operation, int refusals,
                                          Clock::time_point now) {
        auto call = std::make_shared<Call>();
        call->operation = operation;
        call->refusals = refusals;
        call->started = now;
        ++operation->open_calls;
        return call;
    }

    /// The call among `calls` that is for `link`, added if there is none.
    static Call& call_for(Link* link, Calls& calls, const OperationPtr& operation, int refusals,
                          Clock::time_point now) {
        const auto found = std::ranges::find(calls, link, &Calls::value_type::first);
        return *(found != calls.end()
                     ? found->second
                     : calls.emplace_back(link, new_call(operation, refusals, now)).second);
    }

    // Sending

    void route(const CallPtr& call) {
        if (only_link_) {
            only_link_->accept(call);
        } else if (!has_map_for(*call->operation)) {
            cluster_->hurry();
            park(call);
        } else if (call->operation->verb == Verb::scan) {
            route_scan(call);
        } else {
            split(*call);
        }
    }

    /// A walk over all keys must know every node that there was when it began.
    [[nodiscard]] bool has_map_for(const Operation& operation) const {
        const bool begins_walk = operation.verb == Verb::scan && operation.node.empty();
        return begins_walk ? cluster_->has_whole_map_since(operation.started) : cluster_->has_map();
    }

    void split(Call& whole) {
        const OperationPtr operation = std::move(whole.operation);
        Calls calls;
        for (const std::size_t row : whole.rows) {
            Link* owner = cluster_->owner(operation->keys[row]);
            call_for(owner, calls, operation, whole.refusals, whole.started).rows.push_back(row);
        }
        for (const auto& [owner, call] : calls) {
            owner != nullptr ? owner->accept(call)
                             : fail(*call, "Redis: a slot of the cluster has no primary");
        }
        close_call(operation);
    }

    void route_scan(const CallPtr& call) {
        Operation& scan = *call->operation;
        Cluster::Nodes& nodes = cluster_->nodes();
        const auto has_slots = [](const auto& node) { return node.second.has_slots; };
        const auto node =
            scan.node.empty() ? std::ranges::find_if(nodes, has_slots) : nodes.find(scan.node);
        if (node != nodes.end()) {
            scan.node = node->first;
        }
        const auto next = std::find_if(nodes.upper_bound(scan.node), nodes.end(), has_slots);
        scan.next_node = next == nodes.end() ? "" : next->first;
        node != nodes.end()
            ? node->second.link.accept(call)
            : fail(*call, "Redis: a node left the cluster while its keys were walked");
    }

    void park(const CallPtr& call) {
        if (!has_map_for(*call->operation) && !cluster_->fault().empty()) {
            fail(*call, "Redis: " + cluster_->fault());
        } else if (parked_.size() >= Link::max_calls) {
            fail(*call, "Redis: " + std::to_string(Link::max_calls) + " calls are already waiting");
        } else {
            parked_.push_back(call);
            if (parked_.size() == 1) {
                alarm_.after(pause, [this] { unpark(); });
            }
        }
    }

    void unpark() {
        for (const CallPtr& call : std::exchange(parked_, {})) {
            call->started = Clock::now();
            if (call->started < call->operation->deadline) {
                route(call);
            } else {
                fail_late(*call);
            }
        }
    }

    // Outcomes

    void conclude(Link& link, const CallPtr& call, std::string_view fault) {
        if (!fault.empty()) {
            fail(*call, link.message(fault));
            return;
        }
        const OperationPtr operation = std::move(call->operation);
        operation->answered_calls.push_back(call);
        if (const auto refusals = take_answers(*call, *operation); !refusals.empty()) {
            send_again(link, operation, refusals, call->refusals + 1);
        }
        close_call(operation);
    }

    void send_again(Link& link, const OperationPtr& operation, const std::vector<Refusal>& refusals,
                    int count) {
        const auto now = Clock::now();
        Calls calls; // The one without a link goes by the map.
        for (const auto& [row, error] : refusals) {
            const auto redirect = cluster_ ? parse_redirect(error, link.address()) : std::nullopt;
            const bool is_ask = redirect && !redirect->for_good;
            // Entries and leases are void once they migrate, and a node's epoch changes only when
            // the slot has become its own. So until then, nothing is cached there.
            if (is_ask && !drops_entry(operation->verb)) {
                continue;
            }
            Link* named = redirect ? &cluster_->follow(*redirect) : nullptr;
            const bool ran_nothing = redirect || (cluster_ && error.starts_with("TRYAGAIN")) ||
                                     (error.starts_with("NOSCRIPT") && count == 1);
            if (!ran_nothing) {
                fail_row(*operation, row, link.message(explain(error)));
            } else if (now >= operation->deadline) {
                fail_row(*operation, row, link.message(no_reply(operation->caller->timeout())));
            } else if (row >= operation->checks) {
                call_for(is_ask ? named : nullptr, calls, operation, count, now)
                    .rows.push_back(row);
            }
        }
        for (const auto& [asked, call] : calls) {
            if (asked != nullptr) {
                call->asking = true;
                asked->accept(call);
            } else {
                count > prompt_refusals ? park(call) : route(call);
            }
        }
    }

    [[nodiscard]] std::string explain(std::string_view error) const {
        const bool from_cluster = error.starts_with("MOVED") || error.starts_with("CROSSSLOT");
        return from_cluster && !cluster_ ? "the server is part of a cluster; use redis+cluster://"
                                         : std::string(error);
    }

    void fail_row(Operation& operation, std::size_t row, const std::string& message) {
        operation.answers[row].kind = Answer::Kind::failed;
        if (operation.failure) {
            return;
        }
        operation.failure = unavailable(message);
        if (scout_ != nullptr) {
            scout_->doubt();
        }
        // The router will take these rows for misses, so this is all that it hears of them.
        if (cluster_ && has_results(operation.verb) && Clock::now() >= quiet_until_) {
            quiet_until_ = Clock::now() + std::chrono::seconds{1};
            context_->report_fault(context_->callers, message);
        }
    }

    void fail(Call& call, const std::string& message) {
        const OperationPtr operation = std::move(call.operation);
        for (const std::size_t row : call.rows) {
            fail_row(*operation, row, message);
        }
        close_call(operation);
    }

    void fail_late(Call& call) {
        fail(call, !cluster_ || has_map_for(*call.operation)
                       ? "Redis: " + no_reply(call.operation->caller->timeout())
                       : "Redis: timed out waiting for a primary for each slot of the cluster");
    }

    void close_call(const OperationPtr& operation) {
        if (--operation->open_calls > 0) {
            return;
        }
        const bool as_a_whole = operation->failure && (!cluster_ || cluster_->is_down());
        on_finished_(operation, as_a_whole ? operation->failure : nullptr);
    }

    Context* context_;
    OnFinished on_finished_;
    std::optional<Link> only_link_;
    std::optional<Sentinels> sentinels_;
    std::optional<Cluster> cluster_;
    Scout* scout_ = nullptr;
    std::vector<CallPtr> parked_; ///< They wait for a map, or for the nodes to agree.
    Alarm alarm_;
    Clock::time_point quiet_until_;
};

} // namespace serial_router::detail::redis
