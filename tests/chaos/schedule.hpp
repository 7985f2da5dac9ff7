#pragma once

#include "chaos/crew.hpp"
#include "chaos/faults.hpp"
#include "support/postgres_server.hpp"

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace chaos {

/// Strikes a crew with faults, in random order and two at a time where they may overlap.
class Schedule {
public:
    Schedule(Crew& crew, support::PostgresServer& postgres, std::uint32_t seed)
        : crew_{crew}, postgres_{postgres}, random_{seed} {}

    /// Strikes with each fault once. After each pair, every worker must write and hit again.
    void strike_with_each(std::vector<Fault> faults);

    [[nodiscard]] std::int64_t struck() const { return struck_; }

    /// A line for each fault, with its times on the history's clock.
    [[nodiscard]] const std::string& log() const { return log_; }

private:
    void strike_together(const std::vector<Fault>& faults);

    Crew& crew_;
    support::PostgresServer& postgres_;
    std::mt19937 random_;
    std::int64_t struck_ = 0;
    std::string log_;
};

} // namespace chaos
