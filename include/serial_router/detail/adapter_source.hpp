#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/cache.hpp>
#include <serial_router/detail/adapter_traits.hpp>
#include <serial_router/per_worker.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

namespace serial_router::detail {

template <class Given>
[[nodiscard]] auto share_adapter(Given&& given) {
    using Adapter = std::remove_cvref_t<Given>;
    constexpr bool can_take = std::is_constructible_v<Adapter, Given>;
    static_assert(can_take, "serial_router: the Store or Cache cannot be copied or moved into the "
                            "router; pass it by std::move, std::ref or std::shared_ptr");
    if constexpr (can_take) {
        return std::make_shared<Adapter>(std::forward<Given>(given));
    } else {
        return std::shared_ptr<Adapter>();
    }
}

/// A Store or Cache as it is given to the router's constructor: by value, by `std::shared_ptr`, by
/// `std::ref`, or by `per_worker`.
template <class Adapter>
struct AdapterSource {
    template <class Given>
        requires std::same_as<std::remove_cvref_t<Given>, Adapter>
    AdapterSource(Given&& adapter) // NOLINT(bugprone-forwarding-reference-overload)
        : AdapterSource(share_adapter(std::forward<Given>(adapter))) {}

    AdapterSource(std::reference_wrapper<Adapter> adapter)
        : AdapterSource(std::shared_ptr<Adapter>(&adapter.get(), [](Adapter*) {})) {}

    AdapterSource(std::shared_ptr<Adapter> adapter) : shared(std::move(adapter)) {
        static_assert(ThreadSafe<Adapter> || InProcess<Adapter>,
                      "serial_router: a Store or Cache must declare `static constexpr bool "
                      "thread_safe = true`, or be passed as sr::per_worker(factory)");
        if (!shared) {
            throw std::invalid_argument("serial_router: the Store or Cache is a null pointer");
        }
    }

    AdapterSource(PerWorker<Adapter> factory) : make(std::move(factory.make)) {
        static_assert(!InProcess<Adapter>, "serial_router: an in_process cache is read on every "
                                           "caller's thread, so it cannot be per_worker");
    }

    std::shared_ptr<Adapter> shared;
    std::function<std::unique_ptr<Adapter>()> make;
};

/// An adapter between its `attach` and its `detach`.
template <class Adapter>
class Attached {
public:
    Attached() = default;
    Attached(const Attached&) = delete;
    Attached& operator=(const Attached&) = delete;
    ~Attached() { reset(); }

    void attach(std::shared_ptr<Adapter> adapter, const AdapterContext& context) {
        if constexpr (Attaches<Adapter>) {
            if (adapter) {
                adapter->attach(context);
            }
        }
        adapter_ = std::move(adapter);
    }

    void reset() noexcept {
        if constexpr (Detaches<Adapter>) {
            if (adapter_) {
                adapter_->detach();
            }
        }
        adapter_.reset();
    }

    [[nodiscard]] const std::shared_ptr<Adapter>& get() const noexcept { return adapter_; }

private:
    std::shared_ptr<Adapter> adapter_;
};

/// Lets `PerWorker<Adapter>` be named as a router's template argument too.
template <class Adapter>
struct UnwrappedOf {
    using type = Adapter;
};

template <class Adapter>
struct UnwrappedOf<PerWorker<Adapter>> {
    using type = Adapter;
};

template <class Adapter>
using Unwrapped = typename UnwrappedOf<Adapter>::type;

} // namespace serial_router::detail
