#pragma once

#include <boost/unordered/concurrent_flat_map.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace bench {

/// A concurrent map with no bound, no expiry and no consistency with a store.
template <class Value>
class BareMap {
public:
    explicit BareMap(std::size_t key_count) { map_.reserve(key_count); }

    void set(std::int64_t key, const Value& value) { map_.insert_or_assign(key, value); }

    [[nodiscard]] std::optional<Value> get(std::int64_t key) const {
        std::optional<Value> value;
        map_.cvisit(key, [&value](const auto& element) { value.emplace(element.second); });
        return value;
    }

private:
    boost::concurrent_flat_map<std::int64_t, Value> map_;
};

} // namespace bench
