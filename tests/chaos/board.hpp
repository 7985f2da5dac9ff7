#pragma once

#include "support/descriptor.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace chaos {

/// Each of a worker's clients keeps one call in flight.
inline constexpr std::size_t readers_per_worker = 128;
inline constexpr std::size_t writers_per_worker = 8;

/// A counter is only ever updated, so its total tells how many writes the store applied.
constexpr bool is_counter(std::int64_t key) {
    return key % 2 == 0;
}

struct Workload {
    std::int64_t keys = 1;
    std::chrono::milliseconds mark_ttl{60'000};
    /// Whether some calls have deadlines that a fault makes them miss.
    bool short_deadlines = false;
};

/// What the test and one worker tell each other. It lies in shared memory and outlives a kill.
struct Board {
    using Count = std::atomic<std::int64_t>;
    static_assert(Count::is_always_lock_free, "or two processes could not share one");

    // Set by the test.
    std::uint32_t worker = 0; ///< From 1 to 9.
    std::uint32_t seed = 0;
    Workload workload;
    Count first_key = 0;
    Count writes_allowed = 0;
    std::atomic<bool> stop = false;

    // Set by the worker.
    Count lives = 0;
    Count stamps = 0;
    Count reads = 0;
    Count hits = 0;
    std::array<Count, writers_per_worker> acknowledged{};
    Count failed_writes = 0;
    Count writes_in_doubt = 0; ///< Of those that failed.
    Count invalidations_pending = 0;

    [[nodiscard]] std::int64_t new_stamp() { return (++stamps * 10) + worker; }

    [[nodiscard]] std::int64_t writes() const {
        std::int64_t sum = 0;
        for (const Count& count : acknowledged) {
            sum += count;
        }
        return sum;
    }
};

struct UnmapBoard {
    void operator()(Board* board) const { ::munmap(board, sizeof(Board)); }
};

using SharedBoard = std::unique_ptr<Board, UnmapBoard>;

/// Maps a file, which is created if need be. Whoever creates it constructs the board.
inline SharedBoard map_board(const std::string& path) {
    const support::Descriptor file{
        support::checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), "open")};
    support::checked(::ftruncate(file.get(), sizeof(Board)), "ftruncate");
    void* const memory =
        ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    support::checked(memory == MAP_FAILED ? -1 : 0, "mmap");
    return SharedBoard{static_cast<Board*>(memory)};
}

} // namespace chaos
