#pragma once

#include <serial_router/detail/thread_slot.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace serial_router::detail::memory {

/// A position in the table. The index, the items and the eviction queues all go by it.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = std::numeric_limits<Slot>::max();

/// Space for an `Item` in each slot, followed by at least `room` bytes for it to use. The owner
/// knows which slots are filled, and destroys their items.
template <class Item>
class SlotArray {
public:
    SlotArray(Slot count, std::size_t room)
        : room_{(room + alignof(Item) - 1) / alignof(Item) * alignof(Item)},
          bytes_{allocate(count)} {}

    [[nodiscard]] Item& operator[](Slot slot) const noexcept {
        return *std::launder(reinterpret_cast<Item*>(address(slot)));
    }

    void fill(Slot slot, Item&& item) {
        char* place = address(slot);
        ::new (place) Item(std::move(item), std::span{place + sizeof(Item), room_});
    }

    void destroy(Slot slot) noexcept { std::destroy_at(&(*this)[slot]); }
    void deallocate() noexcept { bytes_.reset(); }

    /// Starts fetching a slot from memory. Harmless at any time, even during `deallocate`.
    /// Forced inline because g++ drops calls to a function that only prefetches.
    BOOST_FORCEINLINE void prefetch([[maybe_unused]] Slot slot) const noexcept {
#ifdef __GNUC__
        // The processor's own prefetcher takes over on anything longer.
        const std::size_t length = std::min(stride(), 5 * cache_line_size);
        const std::uintptr_t first = origin_ + (slot * stride());
        for (std::size_t offset = 0; offset < length; offset += cache_line_size) {
            __builtin_prefetch(std::bit_cast<const void*>(first + offset));
        }
        __builtin_prefetch(std::bit_cast<const void*>(first + length - 1));
#endif
    }

private:
    static constexpr std::align_val_t alignment{std::max(alignof(Item), cache_line_size)};

    struct Deallocate {
        void operator()(char* bytes) const noexcept { ::operator delete(bytes, alignment); }
    };

    [[nodiscard]] char* allocate(Slot count) const {
        if (count > std::numeric_limits<std::size_t>::max() / stride()) {
            throw std::bad_array_new_length{};
        }
        return static_cast<char*>(::operator new(count * stride(), alignment));
    }

    [[nodiscard]] std::size_t stride() const noexcept {
        return sizeof(Item) + (Item::uses_room ? room_ : 0);
    }

    [[nodiscard]] char* address(Slot slot) const noexcept {
        return bytes_.get() + (slot * stride());
    }

    std::size_t room_;
    std::unique_ptr<char, Deallocate> bytes_;
    std::uintptr_t origin_ = std::bit_cast<std::uintptr_t>(bytes_.get());
};

} // namespace serial_router::detail::memory
