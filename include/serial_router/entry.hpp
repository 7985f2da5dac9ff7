#pragma once

#include <optional>

namespace serial_router {

/// What a cache holds for a key. An empty `value` records that the store has no such row.
template <class Value>
struct Entry {
    std::optional<Value> value;

    friend bool operator==(const Entry&, const Entry&) = default;
};

} // namespace serial_router
