#pragma once

#include <serial_router/error.hpp>
#include <serial_router/key_hash.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

namespace serial_router::testing {

/// One committed write. An empty `value` is an erase.
template <class Key, class Value>
struct RowWrite {
    Key key;
    std::optional<Value> value;

    friend bool operator==(const RowWrite&, const RowWrite&) = default;
};

/// What a `FakeStore` throws for a value that its constraint refuses. It is no `Rejected`: only
/// the store's `is_rejection` knows it.
class ConstraintViolation : public std::runtime_error {
public:
    ConstraintViolation() : std::runtime_error("the value violates the store's constraint") {}
};

template <RouterKey Key, class Value>
class FakeStore;

template <RouterKey Key, class Value>
class FakeTransaction;

namespace detail {

template <class Key, class Value>
struct FakeTable {
    using Transaction = FakeTransaction<Key, Value>;

    struct Row {
        std::optional<Value> value;
        std::size_t version = 0;
        const Transaction* locked_by = nullptr;
    };

    std::mutex mutex;
    std::condition_variable unlocked;
    std::unordered_map<Key, Row, KeyHash<Key>> rows;
    std::vector<RowWrite<Key, Value>> log;
    std::function<bool(const Key&, const Value&)> constraint;
};

} // namespace detail

/// A transaction of a `FakeStore`, for one thread at a time. Nobody else sees its writes until it
/// commits. `load` locks the row until the end; a deadlock throws `Rejected`.
template <RouterKey Key, class Value>
class FakeTransaction {
public:
    FakeTransaction(const FakeTransaction&) = delete;
    FakeTransaction& operator=(const FakeTransaction&) = delete;
    ~FakeTransaction() { roll_back(); }

    std::optional<Value> load(const Key& key) {
        const auto own = std::find_if(writes_.rbegin(), writes_.rend(),
                                      [&](const Write& write) { return write.key == key; });
        if (own != writes_.rend()) {
            return own->value;
        }
        std::unique_lock lock{table_->mutex};
        Row& row = table_->rows[key];
        wait_for_rows(lock, [&] { return other_owner(row); });
        row.locked_by = this;
        reads_.push_back({&row, row.version});
        return row.value;
    }

    void save(const Key& key, const Value& value) {
        const std::lock_guard lock{table_->mutex};
        if (table_->constraint && !table_->constraint(key, value)) {
            throw ConstraintViolation{};
        }
        writes_.push_back({key, value});
    }

    void erase(const Key& key) { writes_.push_back({key, std::nullopt}); }

private:
    friend class FakeStore<Key, Value>;
    using Table = detail::FakeTable<Key, Value>;
    using Row = typename Table::Row;
    using Write = RowWrite<Key, Value>;

    struct Read {
        Row* row;
        std::size_t version;
    };

    explicit FakeTransaction(std::shared_ptr<Table> table) : table_(std::move(table)) {}

    void store(const Key& key, const std::optional<Value>& row) {
        row ? save(key, *row) : erase(key);
    }

    /// Does nothing if a row that it read has changed, as it can only under a late commit.
    void commit() {
        std::unique_lock lock{table_->mutex};
        wait_for_rows(lock, [&] {
            const FakeTransaction* owner = nullptr;
            for (auto write = writes_.begin(); write != writes_.end() && !owner; ++write) {
                owner = other_owner(table_->rows[write->key]);
            }
            return owner;
        });
        if (std::ranges::all_of(reads_,
                                [](Read read) { return read.row->version == read.version; })) {
            for (const Write& write : writes_) {
                Row& row = table_->rows[write.key];
                row.value = write.value;
                ++row.version;
                table_->log.push_back(write);
            }
        }
        lock.unlock();
        roll_back();
    }

    /// The commit as a function, which holds no row lock until it is called.
    [[nodiscard]] std::function<void()> late_commit() const {
        return [table = table_, reads = reads_, writes = writes_] {
            FakeTransaction late{table};
            late.reads_ = reads;
            late.writes_ = writes;
            late.commit();
        };
    }

    void roll_back() noexcept {
        const std::lock_guard lock{table_->mutex};
        for (const Read& read : reads_) {
            read.row->locked_by = other_owner(*read.row);
        }
        reads_.clear();
        writes_.clear();
        table_->unlocked.notify_all();
    }

    [[nodiscard]] const FakeTransaction* other_owner(const Row& row) const {
        return row.locked_by == this ? nullptr : row.locked_by;
    }

    void wait_for_rows(std::unique_lock<std::mutex>& lock, const auto& find_owner) {
        while (const FakeTransaction* owner = find_owner()) {
            // A cycle among others, which one of them is about to notice, must not trap this walk.
            for (std::size_t hop = 0; owner != nullptr && hop < table_->rows.size(); ++hop) {
                owner = owner->blocker();
                if (owner == this) {
                    throw Rejected("the transaction was rolled back to end a deadlock");
                }
            }
            find_blocker_ = std::cref(find_owner);
            table_->unlocked.wait(lock);
            find_blocker_ = nullptr;
        }
    }

    [[nodiscard]] const FakeTransaction* blocker() const {
        return find_blocker_ ? find_blocker_() : nullptr;
    }

    std::shared_ptr<Table> table_;
    std::vector<Read> reads_;
    std::vector<Write> writes_;
    std::function<const FakeTransaction*()> find_blocker_; ///< Set while it waits for a row.
};

} // namespace serial_router::testing
