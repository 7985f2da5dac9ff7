#pragma once

#include <serial_router/detail/memory/slot_array.hpp>
#include <serial_router/detail/thread_slot.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <thread>

namespace serial_router::detail::memory {

/// Waits for readers. Yielding alone would never let one of a lower priority run.
void wait_until(const std::predicate auto& done) noexcept {
    constexpr int yields = 64;
    for (int tries = 0; !done(); tries = std::min(tries + 1, yields)) {
        tries < yields ? std::this_thread::yield()
                       : std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
}

/// Hazard pointers: each reading thread says which slot it is in, on a cache line of its own.
class Pins {
    struct Announcement {
        std::atomic<Slot> slot{no_slot};
    };

public:
    /// The calling thread's pin, until the end of the scope. False if the thread cannot have one.
    class Pin {
    public:
        explicit Pin(Pins& pins) noexcept : mine_{pins.announcements_.mine()} {}
        Pin(const Pin&) = delete;
        Pin& operator=(const Pin&) = delete;
        ~Pin() {
            if (mine_ != nullptr) {
                // Release: the reading happens before whatever a writer does on seeing this.
                mine_->slot.store(no_slot, std::memory_order_release);
            }
        }

        explicit operator bool() const noexcept { return mine_ != nullptr; }

        /// Protects `slot` only if the caller then finds it still published.
        void move_to(Slot slot) noexcept { mine_->slot.store(slot); }

    private:
        Announcement* mine_;
    };

    template <class Visitor>
    void for_each_pinned(Visitor visit) const {
        announcements_.for_each([&visit](const Announcement& announcement) {
            if (const Slot slot = announcement.slot.load(); slot != no_slot) {
                visit(slot);
            }
        });
    }

    /// Returns once each thread has been seen without a pin.
    void wait_for_readers() const noexcept {
        announcements_.for_each([](const Announcement& announcement) {
            wait_until([&] { return announcement.slot.load() == no_slot; });
        });
    }

private:
    ThreadSlots<Announcement> announcements_;
};

} // namespace serial_router::detail::memory
