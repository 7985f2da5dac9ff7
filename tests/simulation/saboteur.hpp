#pragma once

#include "world.hpp"

#include <serial_router/detail/job.hpp>

#include <map>

namespace simulation {

using Batch = sr::detail::BatchJob<Key, Value>;

/// Tampers with jobs and with the shared cache, as the run's `Sabotage` says.
class Saboteur {
public:
    explicit Saboteur(World& world) : world_(world) {}

    void before(Batch& job);
    /// The job has run, and its reply arrives at `arrival`.
    void after(Batch& job, TimePoint arrival);

private:
    struct OpenLoad {
        Content row;
        TimePoint until;
    };

    void evict_keys(const Batch& job);
    void resend_lease(const Batch& job);
    void share_open_loads(Batch& job, TimePoint arrival);

    World& world_;
    std::map<Key, OpenLoad> open_loads_;
};

} // namespace simulation
