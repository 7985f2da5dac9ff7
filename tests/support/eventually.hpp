#pragma once

#include <chrono>
#include <concepts>
#include <thread>

namespace support {

/// Polls until `condition` holds. Gives false if it still does not after a minute.
template <std::predicate Condition>
[[nodiscard]] bool eventually(Condition condition) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{1};
    while (!condition()) {
        if (std::chrono::steady_clock::now() > limit) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return true;
}

} // namespace support
