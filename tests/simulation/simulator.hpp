#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace simulation {

/// A breach of the protocol, made between the routers and their adapters, that a run must notice.
enum class Sabotage : std::uint8_t {
    none,
    write_without_mark,
    write_after_failed_mark,
    commit_after_mark_lapsed,
    lease_under_mark,
    unmark_drops_all_marks,
    delete_drops_marks,
    lease_token_reused,
    lease_request_resent,
    load_shared_after_it_began,
    refused_fill_shared,
    write_in_doubt_unmarked,
    failed_unmark_ignored,
    snapshot_trusted,
};

/// How often runs have reached each situation of note.
using Tally = std::map<std::string_view, std::size_t>;

struct RunOptions {
    Sabotage sabotage = Sabotage::none;
    bool trace = false;
    Tally* tally = nullptr;
};

struct RunResult {
    std::string violation; ///< Empty if the run kept the promise.
    std::string trace;
};

/// Runs the routers' own engines and job runners against the fakes, on virtual time. The seed
/// alone decides the set-up, the calls, the faults and the order in which everything happens.
[[nodiscard]] RunResult simulate(std::uint64_t seed, const RunOptions& options = {});

} // namespace simulation
