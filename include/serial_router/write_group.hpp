#pragma once

#include <serial_router/commit_deadline.hpp>

#include <cstddef>
#include <optional>

namespace serial_router {

/// One or more writes to one key, which a Store's `commit_group` runs in order in one transaction:
///
///     begin;
///     std::optional<V> row = group.reads_row() ? lock_and_load(key) : std::nullopt;
///     for (std::size_t i = 0; i < group.size(); ++i)
///         if (const std::optional<V>* next = group.apply(i, row)) save_or_erase(key, row = *next);
///     group.deadline().check();
///     commit;
///
/// After a conflict the store may roll back and start again from write 0.
template <class Value>
class WriteGroup {
public:
    WriteGroup(const WriteGroup&) = delete;
    WriteGroup& operator=(const WriteGroup&) = delete;
    virtual ~WriteGroup() = default;

    [[nodiscard]] virtual std::size_t size() const noexcept = 0;

    /// Whether any write is an update. If none is, `apply` ignores `row`.
    [[nodiscard]] virtual bool reads_row() const noexcept = 0;

    /// What write `index` makes of `row`: a value to save, or an empty optional to erase. Null if
    /// the write's function threw, which refuses that write alone: skip it. The result stays valid
    /// until the same index is applied again or `commit_group` returns.
    [[nodiscard]] virtual const std::optional<Value>*
    apply(std::size_t index, const std::optional<Value>& row) noexcept = 0;

    [[nodiscard]] virtual const CommitDeadline& deadline() const noexcept = 0;

protected:
    WriteGroup() = default;
};

} // namespace serial_router
