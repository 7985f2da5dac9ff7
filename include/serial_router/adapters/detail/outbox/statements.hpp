#pragma once

#include <serial_router/adapters/detail/outbox/schema.hpp>

#include <string>

namespace serial_router::detail::outbox {

/// What a relay runs. Times are the server's.
struct Statements {
    explicit Statements(const Schema& schema) {
        const Dialect& dialect = schema.dialect();
        const Names& names = schema.names();
        const std::string now{dialect.now};
        const std::string skip_locked{dialect.skip_locked};
        const std::string changes = names.qualified("changes");
        const std::string batches = names.qualified("batches");
        const std::string groups = names.qualified("groups");
        const std::string one_batch = " WHERE group_id = ? AND recorded_at = ? AND id = ?";

        survey = "SELECT " + now + ", (SELECT COUNT(*) FROM " + groups +
                 " WHERE id = ?), (SELECT recorded_at FROM " + changes +
                 " WHERE id > ? ORDER BY id LIMIT 1), (SELECT MIN(recorded_at) FROM " + batches +
                 " WHERE group_id = ?), (SELECT 1 FROM " + batches +
                 " WHERE group_id = ? AND claimed_until <= " + now + " LIMIT 1)";

        lock_changes = "SELECT id, recorded_at, everything, " + names.key_columns(Side::after) +
                       ", " + names.key_columns(Side::before) + " FROM " + changes +
                       " WHERE id > ? ORDER BY id LIMIT ?" + skip_locked;
        delete_changes = dialect.delete_by_ids(changes);
        add_batch_for_all = "INSERT INTO " + batches +
                            " (group_id, claimed_until, recorded_at, id, key_count, packed_keys)"
                            " SELECT id, 0, ?, ?, ?, ? FROM " +
                            groups;
        add_batch_for_one = add_batch_for_all + " WHERE id = ?";

        lock_batches = "SELECT group_id, recorded_at, id, key_count FROM " + batches +
                       " WHERE group_id = ? AND claimed_until <= ? ORDER BY recorded_at LIMIT 64" +
                       skip_locked;
        claim_batch = "UPDATE " + batches + " SET claimed_until = " + now + " + ?" + one_batch;
        read_batch = "SELECT packed_keys FROM " + batches + one_batch;
        delete_batch = "DELETE FROM " + batches + one_batch;

        renew_group = "UPDATE " + groups + " SET expires_at = " + now + " + ? WHERE name = ?";
        add_group =
            schema.insert_new("groups", "(name, id, expires_at) VALUES (?, ?, " + now + " + ?)");
        read_group = "SELECT id, " + now + " FROM " + groups + " WHERE name = ?";
        delete_group = "DELETE FROM " + groups + " WHERE name = ?";
        expired_groups = "SELECT name FROM " + groups + " WHERE expires_at < " + now;
        delete_expired_group = delete_group + " AND expires_at < " + now;
        orphans = "SELECT group_id, recorded_at, id FROM " + batches +
                  " WHERE group_id NOT IN (SELECT id FROM " + groups +
                  ") ORDER BY group_id, recorded_at, id LIMIT 256";

        if (dialect.wake != nullptr) {
            wake = dialect.wake(names);
        }
    }

    std::string survey;
    std::string lock_changes, delete_changes;
    std::string add_batch_for_all, add_batch_for_one;
    std::string lock_batches, claim_batch, read_batch, delete_batch;
    std::string renew_group, add_group, read_group, delete_group;
    std::string expired_groups, delete_expired_group, orphans;
    Dialect::Wake wake;
};

} // namespace serial_router::detail::outbox
