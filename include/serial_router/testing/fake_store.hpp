#pragma once

#include <serial_router/store.hpp>
#include <serial_router/testing/fake_transaction.hpp>
#include <serial_router/testing/fault_controls.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace serial_router::testing {

/// A Store in memory with every optional member, and the faults of `FaultControls`. Copies share
/// everything, so a test keeps one and hands others to its routers.
///
/// A write meets its faults before it touches the row; a transaction meets them at its commit. A
/// commit that lands later is lost if a row that it read has changed by then.
template <RouterKey Key, class Value>
class FakeStore : public FaultControls<Key> {
public:
    using value_type = Value;
    using transaction_type = FakeTransaction<Key, Value>;
    using Write = RowWrite<Key, Value>;
    static constexpr bool thread_safe = true;

    FakeStore() = default;
    FakeStore(std::initializer_list<std::pair<Key, Value>> rows) {
        for (const auto& [key, value] : rows) {
            plant(key, value);
        }
    }

    /// Another link to the same rows, with faults and counters of its own.
    [[nodiscard]] FakeStore connect() const { return this->relinked(*this); }

    std::optional<Value> load(const Key& key) { return std::move(load_many({&key, 1}).front()); }

    std::vector<std::optional<Value>> load_many(std::span<const Key> keys) {
        return this->run(Op::load, keys, [table = table_](std::span<const Key> batch) {
            std::vector<std::optional<Value>> rows;
            rows.reserve(batch.size());
            const std::lock_guard lock{table->mutex};
            for (const Key& key : batch) {
                rows.push_back(table->rows[key].value);
            }
            return rows;
        });
    }

    void save(const Key& key, const Value& value) {
        write_row(key, 1, {}, [&](transaction_type& work) { work.save(key, value); });
    }

    void erase(const Key& key) {
        write_row(key, 1, {}, [&](transaction_type& work) { work.erase(key); });
    }

    void modify(const Key& key, const Modifier<Value>& change) {
        write_row(key, 1, {},
                  [&](transaction_type& work) { work.store(key, change(work.load(key))); });
    }

    void commit_group(const Key& key, WriteGroup<Value>& group) {
        write_row(key, group.size(), group.deadline(), [&](transaction_type& work) {
            std::optional<Value> row = group.reads_row() ? work.load(key) : std::nullopt;
            for (std::size_t i = 0; i < group.size(); ++i) {
                if (const std::optional<Value>* next = group.apply(i, row)) {
                    row = *next;
                    work.store(key, row);
                }
            }
        });
    }

    void transact(const CommitDeadline& deadline,
                  const std::function<void(transaction_type&)>& body) {
        transaction_type work = begin();
        body(work);
        commit(work, deadline);
    }

    [[nodiscard]] static bool is_rejection(const std::exception_ptr& error) {
        try {
            std::rethrow_exception(error);
        } catch (const ConstraintViolation&) {
            return true;
        } catch (...) {
            return false;
        }
    }

    /// A transaction that the caller owns. Dropped without `commit`, it rolls back.
    [[nodiscard]] transaction_type begin() { return transaction_type{table_}; }

    void commit(transaction_type& work, const CommitDeadline& deadline = {}) {
        const std::vector<Write> writes = work.writes_;
        const Call<Write> call{*this, Op::write, writes, writes.size()};
        call.before_effect();
        finish(call, work, deadline);
    }

    // The test's own access, which is neither counted nor struck by faults.

    [[nodiscard]] std::optional<Value> peek(const Key& key) const {
        const std::lock_guard lock{table_->mutex};
        return table_->rows[key].value;
    }

    /// Sets a row behind the routers' backs. It does not show in `writes()`.
    void plant(const Key& key, std::optional<Value> value) {
        const std::lock_guard lock{table_->mutex};
        auto& row = table_->rows[key];
        row.value = std::move(value);
        ++row.version;
    }

    /// Every committed write over any link, oldest first, each write of a group by itself.
    [[nodiscard]] std::vector<Write> writes() const {
        const std::lock_guard lock{table_->mutex};
        return table_->log;
    }

    /// Saving a value that `allows` refuses throws `ConstraintViolation`, and rolls back.
    void set_constraint(std::function<bool(const Key&, const Value&)> allows) {
        const std::lock_guard lock{table_->mutex};
        table_->constraint = std::move(allows);
    }

private:
    template <class Item>
    using Call = typename FaultControls<Key>::template Call<Item>;
    using Table = detail::FakeTable<Key, Value>;

    void write_row(const Key& key, std::size_t writes, const CommitDeadline& deadline,
                   const auto& body) {
        const Call<Key> call{*this, Op::write, {&key, 1}, writes};
        call.before_effect();
        transaction_type work = begin();
        body(work);
        finish(call, work, deadline);
    }

    static void finish(const auto& call, transaction_type& work, const CommitDeadline& deadline) {
        deadline.check();
        call.defer_if_struck([&] {
            auto late_commit = work.late_commit();
            work.roll_back();
            return late_commit;
        });
        work.commit();
        call.after_effect();
    }

    std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

} // namespace serial_router::testing
