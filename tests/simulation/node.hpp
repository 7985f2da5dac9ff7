#pragma once

#include "saboteur.hpp"
#include "world.hpp"

#include <serial_router/detail/engine.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace simulation {

/// A write of the workload, which is told of its commit.
struct CommitListener {
    virtual ~CommitListener() = default;
    virtual void committed() = 0;
};

/// One router: its engine, with the world's events in place of threads, timers and sockets.
class Node final : private sr::detail::LocalCache<Key, Value> {
public:
    using Engine = sr::detail::Engine<Key, Value>;

    Node(World& world, Saboteur& saboteur, std::uint32_t id);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node() override;

    void submit(sr::detail::KeyCall<Key>& call);
    void send(sr::detail::Message& message);
    [[nodiscard]] std::optional<sr::Entry<Value>> quick_hit(const Key& key);

    void adjust(const std::invocable<Engine&> auto& change) {
        change(engine_);
        request_round();
    }

    void cut_link(Micros duration) { cut_until_ = world_.now() + duration; }
    void pause(Micros duration) {
        paused_until_ = std::max(paused_until_, world_.now() + duration);
    }
    void crash() { alive_ = false; }

    [[nodiscard]] std::uint32_t id() const { return id_; }
    [[nodiscard]] bool alive() const { return alive_; }
    [[nodiscard]] TimePoint paused_until() const { return paused_until_; }
    [[nodiscard]] sr::Stats stats() const;
    /// Whether no "write pending" flag is raised, and the cache is in use.
    [[nodiscard]] bool gate_is_open() const;

    bool closing = false;

private:
    std::optional<sr::Entry<Value>> get(const Key& key) override;
    void set(const Key& key, const sr::Entry<Value>& entry, sr::detail::Millis ttl) override;
    void erase(const Key& key) override;

    void request_round();
    void run_round();
    void act_on_output();
    Micros latency_of(const sr::detail::Job& job);
    void run_job(sr::detail::Job& job);
    void run_on_store(sr::detail::Job& job);
    void run_on_cache(Batch& job);
    void draw_cache_fault(testing::FaultControls<Key>& cache, bool may_land_later);
    void trace_job(const char* stage, const sr::detail::Job& job);

    World& world_;
    Saboteur& saboteur_;
    std::uint32_t id_;
    sr::detail::WriteGate gate_;
    Engine engine_;
    std::vector<sr::detail::Message*> inbox_;
    std::uint64_t quick_hits_ = 0;
    TimePoint wake_at_ = sr::detail::never;
    TimePoint cut_until_;
    TimePoint paused_until_;
    bool round_requested_ = false;
    bool alive_ = true;
};

} // namespace simulation
