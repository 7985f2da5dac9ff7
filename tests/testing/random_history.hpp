#pragma once

#include <serial_router/testing/history.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace history_test {

using namespace serial_router::testing;

struct Shape {
    std::size_t operations = 0;
    std::int64_t concurrency = 1; ///< About this many are open at a time, over all keys.
    std::int64_t keys = 1;
    std::int64_t values = 0; ///< How many there are to write. With 0, none is written twice.
    std::int64_t read_percent = 50;
    std::int64_t erase_percent = 0; ///< Of the writes.
    std::int64_t unknown_per_mille = 0;
};

inline std::int64_t below(std::mt19937_64& random, std::int64_t limit) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
}

/// A linearizable history: operation `i` takes effect at time `i`.
inline History random_history(const Shape& shape, std::mt19937_64& random) {
    History history(shape.operations);
    std::vector<HistoryValue> rows(static_cast<std::size_t>(shape.keys));
    std::int64_t now = 0;
    for (Operation& operation : history) {
        ++now;
        operation.key = below(random, shape.keys);
        operation.start = now - below(random, shape.concurrency);
        operation.end = now + below(random, shape.concurrency);
        HistoryValue& row = rows[static_cast<std::size_t>(operation.key)];
        operation.seen = row;
        if (below(random, 100) < shape.read_percent) {
            continue;
        }
        operation.kind = below(random, 2) == 0 ? OperationKind::write : OperationKind::update;
        if (below(random, 100) >= shape.erase_percent) {
            operation.written = shape.values == 0 ? now : below(random, shape.values);
        }
        if (below(random, 1000) < shape.unknown_per_mille) {
            operation.outcome = Outcome::unknown;
        }
        if (operation.outcome == Outcome::ok || below(random, 2) == 0) {
            row = operation.written;
        }
    }
    return history;
}

} // namespace history_test
