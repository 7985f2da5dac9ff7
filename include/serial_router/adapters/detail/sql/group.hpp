#pragma once

#include <serial_router/adapters/detail/sql/statements.hpp>
#include <serial_router/commit_deadline.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// A value's cells, or no row.
using SqlRowState = std::optional<SqlCells>;

/// A `WriteGroup` with its types erased.
struct SqlGroup {
    SqlCells key;
    std::size_t size;
    bool reads_row;
    const CommitDeadline& deadline;
    /// Replaces the row by what a write makes of it. False if that write is to be skipped.
    std::function<bool(std::size_t index, SqlRowState& row)> apply;
    /// Converts stored cells to the C++ value and back, so that they compare with written ones.
    std::function<SqlCells(std::span<SqlValue>)> normalize;
};

/// The key's cells, then those of `value` that are written.
inline SqlCells cells_to_write(const SqlStatements& sql, SqlCells key, SqlCells value) {
    key.reserve(key.size() + value.size());
    for (std::size_t i = 0; i < value.size(); ++i) {
        const std::optional<std::size_t>& part = sql.key_part_of[i];
        if (!part) {
            key.push_back(std::move(value[i]));
        } else if (value[i] != key[*part]) {
            throw SqlError(SqlErrorKind::mismatch, "the value's column " +
                                                       sql.names.key[*part].name +
                                                       " differs from the key it is saved under");
        }
    }
    return key;
}

inline std::size_t byte_count(const SqlCells& cells) {
    std::size_t count = 0;
    for (const SqlValue& cell : cells) {
        const auto* blob = std::get_if<SqlBlob>(&cell);
        const auto* bytes = blob != nullptr ? &blob->bytes : std::get_if<std::string>(&cell);
        count += sizeof(std::int64_t) + (bytes != nullptr ? bytes->size() : 0);
    }
    return count;
}

/// A group of puts, with as many in each statement as are safe to send together. Empty if any write
/// is not a put.
inline std::vector<SqlStatement> upserts_for(const SqlStatements& sql, const SqlGroup& group) {
    // Far below any server's limit for one message. A larger write has a statement to itself.
    constexpr std::size_t max_bytes = 256'000;
    std::vector<SqlStatement> upserts;
    SqlCells cells;
    std::size_t writes = 0;
    std::size_t bytes = 0;
    const auto end_statement = [&] {
        upserts.push_back(sql.upsert[std::exchange(writes, 0) - 1].bind(std::exchange(cells, {})));
        bytes = 0;
    };
    for (std::size_t i = 0; i < group.size; ++i) {
        SqlRowState row;
        if (!group.apply(i, row) || !row) {
            return {};
        }
        SqlCells next = cells_to_write(sql, group.key, std::move(*row));
        const std::size_t size = byte_count(next);
        if (writes == sql.upsert.size() || (writes > 0 && bytes + size > max_bytes)) {
            end_statement();
        }
        std::ranges::move(next, std::back_inserter(cells));
        bytes += size;
        ++writes;
    }
    end_statement();
    return upserts;
}

} // namespace serial_router::detail
