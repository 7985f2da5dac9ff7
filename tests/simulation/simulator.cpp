#include "simulator.hpp"
#include "oracle.hpp"
#include "workload.hpp"

#include <memory>

namespace simulation {
namespace {

using namespace std::chrono_literals;

/// One seed: calls under faults, then healing, then the checks.
class Simulation {
public:
    Simulation(std::uint64_t seed, const RunOptions& options) : world_(seed, options) {
        for (std::size_t i = 0; i < scenario_.routers; ++i) {
            serving_.push_back(&start_node());
        }
    }

    RunResult run() {
        if (scenario_.row == Row::unprotected && !scenario_.calm) {
            world_.excuse_all();
        }
        world_.time.after({}, [this] { make_calls(scenario_.calls); });
        settle();
        world_.check_nothing_stale();
        check_caching_resumed();
        for (Node* node : serving_) {
            close(*node);
        }
        settle();
        judge(world_);
        count_work();
        return world_.result;
    }

private:
    Node& start_node() {
        const auto id = static_cast<std::uint32_t>(nodes_.size());
        return *nodes_.emplace_back(std::make_unique<Node>(world_, saboteur_, id));
    }

    Node*& pick_node() { return serving_[world_.random.below(serving_.size())]; }

    void make_calls(std::size_t left) {
        if (left == 0) {
            world_.time.after(world_.random.within(2 * scenario_.options.mark_ttl),
                              [this] { heal(); });
            return;
        }
        if (!scenario_.upsets.empty() && world_.strikes(scenario_.upset_chance)) {
            const Upset upset = scenario_.upsets[world_.random.below(scenario_.upsets.size())];
            world_.time.after(world_.random.within(scenario_.gap),
                              [this, upset] { inflict(upset); });
        }
        workload_.make_random_call();
        const Micros gap = world_.random.percent(35) ? Micros{} : scenario_.gap;
        world_.time.after(world_.random.within(gap), [this, left] { make_calls(left - 1); });
    }

    void inflict(Upset upset) {
        if (world_.healed) {
            return;
        }
        constexpr std::array names{"cut link", "pause",           "bypass cache",  "evict entry",
                                   "close",    "crash",           "change policy", "evict key",
                                   "flush",    "restore snapshot"};
        Node*& node = pick_node();
        const auto key = static_cast<Key>(world_.random.below(scenario_.keys));
        const Micros duration = world_.random.within(2 * scenario_.options.mark_ttl);
        const bool on = world_.random.percent(40);
        const char* what = names.at(static_cast<std::size_t>(upset));
        world_.count(what);
        world_.trace(
            [&] { return what + (": router " + name(node->id())) + ", key " + name(key); });
        switch (upset) {
        case Upset::cut_link: node->cut_link(duration); break;
        case Upset::pause: node->pause(duration); break;
        case Upset::bypass_cache:
            node->adjust([&](auto& engine) { engine.bypass_cache(on); });
            break;
        case Upset::change_policy: change_policy(*node, on); break;
        case Upset::close:
        case Upset::crash: replace(node, upset); break;
        case Upset::evict_entry:
            world_.shared_cache.erase_many(std::array{key});
            world_.plain_cache.evict(key);
            break;
        case Upset::evict_key: world_.shared_cache.evict(key); break;
        case Upset::flush:
            world_.shared_cache.flush();
            world_.plain_cache.flush();
            break;
        case Upset::restore_snapshot: restore_snapshot_after(duration); break;
        }
    }

    void change_policy(Node& node, bool write_anyway) {
        node.adjust([&](Node::Engine& engine) {
            engine.set_on_cache_down(write_anyway ? sr::OnCacheDown::write_anyway
                                                  : sr::OnCacheDown::refuse);
        });
    }

    /// A lone router has no successor, which could overlap with it.
    void replace(Node*& node, Upset upset) {
        if (upset == Upset::close) {
            world_.marks_may_lapse = true;
            close(*node);
        } else {
            node->crash();
            world_.excuse_all();
        }
        if (scenario_.routers > 1) {
            node = &start_node();
        }
    }

    void close(Node& node) {
        using Close = sr::detail::Close<Key>;
        node.closing = true;
        caller_.call<Close>(node, "close", {}, [this](Close& op, Answer) {
            const sr::CloseReport<Key> report = op.take_result();
            if (report.forgotten > 0 || report.clear_undelivered) {
                world_.excuse_all();
            }
            for (const Key key : report.undelivered) {
                world_.count("a close left deletes undelivered");
                world_.excuse(key);
            }
            if (scenario_.row == Row::one_router) {
                world_.check_nothing_stale();
            }
        });
    }

    void restore_snapshot_after(Micros delay) {
        auto& cache = world_.shared_cache;
        std::vector<std::optional<sr::Entry<Value>>> entries;
        entries.reserve(scenario_.keys);
        for (Key key = 0; key < key_count(); ++key) {
            entries.push_back(cache.peek(key));
        }
        world_.time.after(delay, [this, &cache, entries, snapshot = cache.snapshot()] {
            world_.trace([] { return "the cache restarts from a snapshot"; });
            cache.restore(snapshot);
            for (Key key = 0; const auto& entry : entries) {
                if (entry && world_.run.sabotage == Sabotage::snapshot_trusted) {
                    cache.plant(key, *entry);
                }
                ++key;
            }
        });
    }

    void heal() {
        world_.trace([] { return "the faults end"; });
        world_.healed = true;
        for (const auto& node : nodes_) {
            node->adjust([](Node::Engine& engine) { engine.bypass_cache(false); });
        }
    }

    /// Runs until nothing is left to happen. By then no router may have anything left.
    void settle() {
        world_.time.run_until_idle();
        if (world_.time.overrun()) {
            world_.violation("the routers never came to rest");
        }
        caller_.check_all_finished();
        for (const auto& node : nodes_) {
            const sr::Stats stats = node->stats();
            if (node->alive() &&
                stats.pending + (node->closing ? 0 : stats.active_keys + stats.backlog) > 0) {
                world_.violation("router " + name(node->id()) + " has state left");
            }
        }
    }

    void check_caching_resumed() {
        const sr::Options& options = scenario_.options;
        const bool waits_for_expiry = !world_.excused.empty() && scenario_.row >= Row::marks_lost;
        world_.time.run_for(options.mark_ttl + options.lease_ttl + 100ms);
        world_.time.run_for(waits_for_expiry ? std::max(options.ttl, options.absent_ttl) : 0ms);
        for (Node* node : serving_) {
            if (node->closing) {
                continue;
            }
            if (!node->stats().cache_in_use) {
                read_is_hit(*node, 0); // It sends a probe.
            }
            for (Key key = 0; key < key_count(); ++key) {
                const bool cacheable = world_.store.peek(key) || options.absent_ttl > 0ms;
                if (!read_is_hit(*node, key) && cacheable && !read_is_hit(*node, key)) {
                    world_.violation("key " + name(key) + " is no longer cached");
                }
            }
            if (!node->gate_is_open()) {
                world_.violation("router " + name(node->id()) + " has a flag left raised");
            }
        }
    }

    bool read_is_hit(Node& node, Key key) {
        const std::uint64_t hits = node.stats().hits;
        workload_.get(node, key);
        world_.time.run_for(1ms);
        const testing::Operation& read = world_.accesses.back().operation;
        if (read.outcome != testing::Outcome::ok || read.seen != world_.store.peek(key)) {
            world_.violation("once all was well, key " + name(key) +
                             " did not read as in the store");
        }
        return node.stats().hits > hits;
    }

    void count_work() const {
        if (Tally* tally = world_.run.tally) {
            (*tally)["accesses"] += world_.accesses.size();
            for (const auto& node : nodes_) {
                const sr::Stats stats = node->stats();
                (*tally)["hits"] += stats.hits;
                (*tally)["shared loads"] += stats.shared_loads;
                (*tally)["direct reads"] += stats.direct_reads;
                (*tally)["writes"] += stats.writes;
                (*tally)["writes in doubt"] += stats.writes_in_doubt;
            }
        }
    }

    [[nodiscard]] Key key_count() const { return static_cast<Key>(scenario_.keys); }

    World world_;
    const Scenario& scenario_ = world_.scenario;
    Saboteur saboteur_{world_};
    Caller caller_{world_};
    Workload workload_{world_, caller_, [this]() -> Node& { return *pick_node(); }};
    std::vector<std::unique_ptr<Node>> nodes_;
    std::vector<Node*> serving_;
};

} // namespace

RunResult simulate(std::uint64_t seed, const RunOptions& options) {
    return Simulation{seed, options}.run();
}

} // namespace simulation
