#pragma once

#include <cstddef>
#include <cstdint>

namespace serial_router::detail {

/// One kind of call to an adapter. Cache steps are listed in the order in which they get capacity:
/// those that finish work come before those that start it.
enum class Step : std::uint8_t {
    none,
    unmark,
    erase,
    mark,
    fill,
    renew,
    release,
    lease,
    lookup,
    clear,  ///< The whole cache.
    sample, ///< No call at all: an audit waits for the key of the next read.
    load,
    direct_read,
    write,
};

inline constexpr std::size_t step_count = static_cast<std::size_t>(Step::write) + 1;

[[nodiscard]] constexpr bool uses_store(Step step) noexcept {
    return step >= Step::load;
}

/// Whether the step drops the key's entry and lease.
[[nodiscard]] constexpr bool deletes(Step step) noexcept {
    return step == Step::unmark || step == Step::erase || step == Step::mark;
}

/// Whether the cache answers the step with a result for each key.
[[nodiscard]] constexpr bool has_results(Step step) noexcept {
    return step == Step::lookup || step == Step::lease || step == Step::fill;
}

} // namespace serial_router::detail
