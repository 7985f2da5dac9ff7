#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

namespace serial_router {

/// Made by `per_worker`.
template <class Adapter>
struct PerWorker {
    std::function<std::unique_ptr<Adapter>()> make;
};

/// Gives each worker a Store or Cache of its own, for one that is not thread-safe. A worker calls
/// `factory` on its own thread before its first job, one worker at a time, and destroys the result
/// there when the router ends. If `factory` throws, that job fails without having run, and the next
/// one calls it again.
template <std::invocable Factory>
[[nodiscard]] auto per_worker(Factory factory) {
    using Adapter = std::invoke_result_t<Factory&>;
    return PerWorker<Adapter>{[shared = std::make_shared<Factory>(std::move(factory)),
                               mutex = std::make_shared<std::mutex>()] {
        const std::lock_guard lock(*mutex);
        // NOLINTNEXTLINE(modernize-make-unique): that would need the adapter to be movable
        return std::unique_ptr<Adapter>(new Adapter((*shared)()));
    }};
}

} // namespace serial_router
