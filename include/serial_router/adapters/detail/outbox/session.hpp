#pragma once

#include <serial_router/adapters/detail/outbox/statements.hpp>
#include <serial_router/adapters/detail/sql/row_mapping.hpp>
#include <serial_router/codec.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace serial_router::detail::outbox {

/// The parts of one key after another, each as its bytes or its decimal digits.
using KeyParts = std::vector<std::string>;

/// Batches that one relay is to deliver.
struct Claim {
    std::vector<SqlCells> batches; ///< Their primary keys.
    KeyParts parts;
    bool everything = false;
};

/// What awaits one group, as of one moment.
struct Survey {
    std::int64_t now = 0;
    bool registered = false;
    std::optional<std::int64_t> first_change; ///< When it was recorded.
    std::optional<std::int64_t> oldest_batch; ///< Claimed or not.
    bool claimable = false;
};

inline std::int64_t random_id() {
    std::random_device device;
    return std::uniform_int_distribution<std::int64_t>{1}(device);
}

/// One relay's connection, and the steps that it takes on the tables. After a failure it is of no
/// more use, and destroying it rolls back.
///
/// A trigger appends a *change*. Any relay moves changes, packed into a *batch*, to every
/// registered *group* in one transaction. A relay of that group claims the batch for a time,
/// delivers it and deletes it. Rows leave only by id, so one that commits late is still found.
class Session {
public:
    explicit Session(const Schema& schema)
        : schema_(schema), sql_(schema), connection_(schema.database().open_connection()) {
        for (const std::string& script :
             {std::string{schema.dialect().session}, sql_.wake.listen}) {
            if (!script.empty()) {
                connection_->run_script(script);
            }
        }
    }

    [[nodiscard]] SqlConnection& connection() const { return *connection_; }

    [[nodiscard]] bool can_watch() const { return !sql_.wake.watch.empty(); }
    [[nodiscard]] Watch watch() {
        SqlResult row = run(sql_.wake.watch);
        return from_cells<Watch>(row.cells);
    }
    void unwatch() { run(sql_.wake.unwatch); }

    /// Keeps the group registered for `ttl`. A new one gets an id that was never used, and a batch
    /// of everything: any change that was fanned out without it had committed before that.
    void join(const std::string& name, std::chrono::milliseconds ttl, bool missed_changes) {
        begin();
        if (run(sql_.renew_group, {ttl.count(), name}).affected == 0) {
            missed_changes |= run(sql_.add_group, {name, random_id(), ttl.count()}).affected > 0;
        }
        const SqlResult group = run(sql_.read_group, {name});
        group_ = group.cells.at(0);
        if (missed_changes) {
            run(sql_.add_batch_for_one, {group.cells[1], random_id(), 0, {}, group_});
        }
        run("COMMIT");
    }

    void leave(const std::string& name) {
        run(sql_.delete_group, {name});
        delete_orphans();
    }

    void drop_dead_groups() {
        for (const SqlValue& name : run(sql_.expired_groups).cells) {
            run(sql_.delete_expired_group, {name});
        }
        delete_orphans();
        after_ = 0;
    }

    [[nodiscard]] Survey survey() {
        for (;; after_ = 0) {
            SqlResult row = run(sql_.survey, {group_, after_, group_, group_});
            using Maybe = std::optional<std::int64_t>;
            const auto [now, groups, change, batch, claimable] =
                from_cells<std::tuple<std::int64_t, int, Maybe, Maybe, Maybe>>(row.cells);
            if (change || !in_backlog()) {
                return {now, groups > 0, change, batch, claimable.has_value()};
            }
        }
    }

    /// Fans out up to `changes`, and claims batches of up to `most` keys, or one larger batch.
    [[nodiscard]] Claim take(std::size_t changes, std::size_t most, std::int64_t now,
                             std::chrono::milliseconds ttl) {
        begin();
        if (changes > 0) {
            fan_out(changes);
        }
        Claim claim = claim_batches(most, now, ttl);
        run("COMMIT");
        return claim;
    }

    /// Whether the last fan-out may have left changes behind.
    [[nodiscard]] bool in_backlog() const { return after_ != SqlValue{0}; }

    void delete_batches(const std::vector<SqlCells>& batches) {
        std::vector<SqlStatement> statements{{schema_.database().dialect().begin}};
        for (const SqlCells& batch : batches) {
            statements.push_back({sql_.delete_batch, batch});
        }
        statements.push_back({"COMMIT"});
        run_all(statements);
    }

private:
    SqlResult run(std::string_view sql, SqlCells parameters = {}) {
        return connection_->run_one({sql, std::move(parameters)});
    }

    std::vector<SqlResult> run_all(std::span<const SqlStatement> statements) {
        std::vector<SqlResult> results;
        if (!statements.empty()) {
            connection_->run(statements, results);
        }
        return results;
    }

    void begin() { run(schema_.database().dialect().begin); }

    /// The groups are read after the changes, which `join` relies on.
    void fan_out(std::size_t most) {
        const SqlResult changes = run(sql_.lock_changes, {after_, static_cast<std::int64_t>(most)});
        after_ = changes.size() == most ? changes.row(most - 1)[0] : SqlValue{0};
        if (changes.size() == 0) {
            return;
        }
        const std::string ids = sql_list(
            changes.size(), ",", [&](std::size_t i) { return sql_text(changes.row(i)[0]); });
        std::vector<SqlStatement> statements{{sql_.delete_changes, {"[" + ids + "]"}},
                                             {sql_.add_batch_for_all, batch_of(changes)}};
        if (!sql_.wake.notify.empty()) {
            statements.push_back({sql_.wake.notify});
        }
        run_all(statements);
    }

    /// Deletes the batches of groups that are gone.
    void delete_orphans() {
        for (SqlResult found; (found = run(sql_.orphans)).size() > 0;) {
            std::vector<SqlCells> batches;
            batches.reserve(found.size());
            for (std::size_t i = 0; i < found.size(); ++i) {
                batches.emplace_back(found.row(i).begin(), found.row(i).end());
            }
            delete_batches(batches);
        }
    }

    [[nodiscard]] SqlCells batch_of(const SqlResult& changes) const {
        const auto is_null = [](const SqlValue& cell) { return cell == SqlValue{}; };
        std::int64_t oldest = std::numeric_limits<std::int64_t>::max();
        bool everything = false;
        KeyParts parts;
        const auto add = [&](std::span<const SqlValue> key) {
            // No key that can be cached has a NULL in it.
            if (std::ranges::none_of(key, is_null)) {
                std::ranges::transform(key, std::back_inserter(parts), sql_text);
            }
        };
        for (std::size_t i = 0; i < changes.size(); ++i) {
            const std::span<const SqlValue> change = changes.row(i);
            oldest = std::min(oldest, whole_number<std::int64_t>(change[1]).value_or(0));
            everything = everything || !is_null(change[2]);
            const auto after = change.subspan(3, schema_.names().parts());
            const auto before = change.last(after.size());
            add(after);
            if (!std::ranges::equal(before, after)) {
                add(before);
            }
        }
        if (everything) {
            return {oldest, random_id(), 0, {}};
        }
        SqlBlob packed;
        Codec<KeyParts>::encode(parts, packed.bytes);
        const auto keys = static_cast<std::int64_t>(parts.size() / schema_.names().parts());
        return {oldest, random_id(), keys, std::move(packed)};
    }

    Claim claim_batches(std::size_t most, std::int64_t now, std::chrono::milliseconds ttl) {
        const SqlResult free = run(sql_.lock_batches, {group_, now});
        Claim claim;
        std::vector<SqlStatement> statements;
        for (std::size_t i = 0, keys = 0; i < free.size(); ++i) {
            const std::span<const SqlValue> batch = free.row(i);
            keys += whole_number<std::size_t>(batch[3]).value_or(most);
            if (i > 0 && keys > most) {
                break;
            }
            claim.batches.push_back({batch[0], batch[1], batch[2]});
            statements.push_back({sql_.claim_batch, {ttl.count(), batch[0], batch[1], batch[2]}});
            statements.push_back({sql_.read_batch, claim.batches.back()});
        }
        for (const SqlResult& result : run_all(statements)) {
            for (const SqlValue& packed : result.cells) {
                std::optional<KeyParts> parts = Codec<KeyParts>::decode(sql_text(packed));
                if (parts && parts->size() % schema_.names().parts() == 0) {
                    std::ranges::move(*parts, std::back_inserter(claim.parts));
                } else {
                    claim.everything = true; // NULL, or damaged.
                }
            }
        }
        return claim;
    }

    Schema schema_;
    Statements sql_;
    std::unique_ptr<SqlConnection> connection_;
    SqlValue group_ = 0;
    /// In a backlog, the last id that was fanned out. Starting there skips the index entries of
    /// the rows before it, which the database removes only later.
    SqlValue after_ = 0;
};

} // namespace serial_router::detail::outbox
