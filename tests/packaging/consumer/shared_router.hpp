#pragma once

#include <serial_router/serial_router.hpp>

#include <optional>

namespace sr = serial_router;

struct Squares {
    using value_type = long;
    static constexpr bool thread_safe = true;
    static std::optional<long> load(long key) { return key * key; }
};

using Router = sr::SerialRouter<long, Squares, sr::MemoryCache<long, long>>;

/// The borrower's way to call `router.get(key)`.
[[gnu::visibility("default")]] long borrower_get(Router& router, long key);
