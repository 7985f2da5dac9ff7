#pragma once

#include <serial_router/detail/thread_slot.hpp>

#include <boost/config.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <utility>

namespace serial_router::detail::memory {

/// A position in the table. The index, the items and the eviction queues all go by it.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = std::numeric_limits<Slot>::max();

/// Room for a `T` in each slot. Its owner knows which slots are filled, and empties them all.
template <class T>
class SlotArray {
public:
    explicit SlotArray(Slot count) : slots_{allocate(count)} {}

    [[nodiscard]] T& operator[](Slot slot) const noexcept { return *std::launder(address(slot)); }

    void fill(Slot slot, T&& item) { std::construct_at(address(slot), std::move(item)); }
    void destroy(Slot slot) noexcept { std::destroy_at(&(*this)[slot]); }
    void deallocate() noexcept { slots_.reset(); }

    /// Starts fetching a slot from memory. Harmless at any time, even after `deallocate`.
    /// Forced inline because g++ drops calls to a function that only prefetches.
    BOOST_FORCEINLINE void prefetch([[maybe_unused]] Slot slot) const noexcept {
#ifdef __GNUC__
        // The processor's own prefetcher takes over on anything longer.
        constexpr std::size_t span = sizeof(T) < 256 ? sizeof(T) : 256;
        const std::uintptr_t first = origin_ + (slot * sizeof(T));
        for (std::size_t offset = 0; offset < span; offset += cache_line_size) {
            __builtin_prefetch(std::bit_cast<const void*>(first + offset));
        }
        if constexpr (cache_line_size % span != 0) {
            __builtin_prefetch(std::bit_cast<const void*>(first + span - 1));
        }
#endif
    }

private:
    static constexpr std::align_val_t alignment{alignof(T) > cache_line_size ? alignof(T)
                                                                             : cache_line_size};

    struct Deallocate {
        void operator()(T* slots) const noexcept { ::operator delete(slots, alignment); }
    };

    static T* allocate(Slot count) {
        if (count > std::numeric_limits<std::size_t>::max() / sizeof(T)) {
            throw std::bad_array_new_length{};
        }
        return static_cast<T*>(::operator new(count * sizeof(T), alignment));
    }

    [[nodiscard]] T* address(Slot slot) const noexcept { return slots_.get() + slot; }

    std::unique_ptr<T, Deallocate> slots_;
    std::uintptr_t origin_ = std::bit_cast<std::uintptr_t>(slots_.get());
};

} // namespace serial_router::detail::memory
