#pragma once

#include <serial_router/adapters/detail/outbox/dialect.hpp>

#include <algorithm>
#include <string>

// Transactions that NOTIFY commit one at a time, each waiting for the disk, so writers notify only
// while a relay sleeps. That relay holds an advisory lock, which each writer tries to share:
//
// - a writer that cannot share it notifies;
// - a writer that shares it keeps any relay from taking it, and so from sleeping, until its change
//   is visible.
//
// A second lock tells a relay that finds the first one taken whether it was by another relay.

namespace serial_router::detail::outbox::postgres {

/// A string constant that is safe whatever `text` holds and however the session reads backslashes.
inline std::string literal(const std::string& text) {
    std::string tag = "$$";
    for (int attempt = 1; (text + tag).find(tag) < text.size(); ++attempt) {
        tag = "$q" + std::to_string(attempt) + "$";
    }
    return tag + text + tag;
}

enum class Lock { install, asleep, watcher };

inline std::string lock_key(const std::string& table, Lock lock) {
    return "(" + literal(table) + "::regclass::oid::int, " +
           std::to_string(static_cast<int>(lock)) + ")";
}

/// A transaction that has notified cannot be prepared for a two-phase commit.
inline constexpr const char* may_notify = "current_setting('max_prepared_transactions') = '0'";

inline std::string create_triggers(const Dialect& dialect, const Names& names) {
    const std::string changes = names.bare("changes");
    // The columns of a row that the event does not have are NULL.
    const std::string body = "\nBEGIN\n  IF TG_OP = 'TRUNCATE' THEN\n    " +
                             record_everything(dialect, changes) + ";\n  ELSE\n    " +
                             record_keys(dialect, names, changes, "NEW", "OLD") +
                             ";\n  END IF;\n  IF NOT pg_try_advisory_xact_lock_shared" +
                             lock_key(changes, Lock::asleep) + " THEN\n    NOTIFY " + names.stem() +
                             ";\n  END IF;\n  RETURN NULL;\nEND\n";
    // A date's or a time's text must not depend on the writer's session.
    const bool has_text = std::ranges::any_of(
        names.quoted.key, [](const SqlKeyColumn& column) { return column.form == Form::text; });
    const std::string function = names.bare("record") + "()";
    std::string sql = "CREATE OR REPLACE FUNCTION " + function +
                      " RETURNS trigger\n  LANGUAGE plpgsql SECURITY DEFINER"
                      " SET search_path FROM CURRENT" +
                      (has_text ? " SET TimeZone FROM CURRENT SET DateStyle FROM CURRENT" : "") +
                      " AS " + literal(body) + ";\nREVOKE ALL ON FUNCTION " + function +
                      " FROM PUBLIC;\n";
    const auto add_trigger = [&](const char* suffix, const char* events, const char* each) {
        // ALWAYS also covers the changes that logical replication applies.
        sql += "CREATE OR REPLACE TRIGGER " + names.bare(suffix) + " AFTER " + events + " ON " +
               names.quoted.table + "\n  FOR EACH " + each + " EXECUTE FUNCTION " + function +
               ";\nALTER TABLE " + names.quoted.table + " ENABLE ALWAYS TRIGGER " +
               names.bare(suffix) + ";\n";
    };
    add_trigger("row", "INSERT OR UPDATE OR DELETE", "ROW");
    add_trigger("truncate", "TRUNCATE", "STATEMENT");
    return sql;
}

/// One atomic statement, run by one installer at a time, that creates everything in the followed
/// table's schema. The function keeps this search path, on which temporary tables come last.
inline std::string enclose(const Names& names, const std::string& statements) {
    return "DO " +
           literal("\nDECLARE\n  old_search_path text := current_setting('search_path');\nBEGIN\n"
                   "PERFORM pg_advisory_xact_lock" +
                   lock_key(names.quoted.table, Lock::install) +
                   ";\nPERFORM set_config('search_path', relnamespace::regnamespace::text ||"
                   " ', pg_temp', true)\n  FROM pg_class WHERE oid = " +
                   literal(names.quoted.table) + "::regclass;\n" + statements +
                   "PERFORM set_config('search_path', old_search_path, true);\nEND\n") +
           ";\n";
}

inline Dialect::Wake wake(const Names& names) {
    const std::string watcher = lock_key(names.qualified("changes"), Lock::watcher);
    const auto then = [](Watch watch) {
        return " THEN " + std::to_string(static_cast<int>(watch));
    };
    return {
        .listen = "LISTEN " + names.stem(),
        .watch = std::string{"SELECT CASE WHEN NOT "} + may_notify + then(Watch::none) +
                 " WHEN NOT pg_try_advisory_lock" + watcher + then(Watch::theirs) +
                 " WHEN pg_try_advisory_lock" + lock_key(names.qualified("changes"), Lock::asleep) +
                 then(Watch::mine) + " WHEN pg_advisory_unlock" + watcher + then(Watch::none) +
                 " END",
        .unwatch = "SELECT pg_advisory_unlock_all()",
        .notify = "NOTIFY " + names.stem(),
    };
}

inline constexpr Dialect dialect{
    .now = "(date_part('epoch', clock_timestamp()) * 1000)::bigint",
    .id_column = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    .text_type = "TEXT",
    .blob_type = "BYTEA",
    // The tables go from empty to huge faster than their statistics, so the plans are pinned.
    .session = "SET synchronous_commit = off; SET default_transaction_isolation = 'read committed';"
               " SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;"
               " SET jit = off; SET plan_cache_mode = force_generic_plan",
    // Text, so that widening the key's column cannot make the trigger fail.
    .recorded = [](const std::string& column,
                   Form form) { return form == Form::blob ? column : column + "::text"; },
    .delete_by_ids =
        [](const std::string& table) {
            return "DELETE FROM " + table + " WHERE id = ANY (translate(?, '[]', '{}')::bigint[])";
        },
    .triggers = {"row", "truncate"},
    .create_triggers = create_triggers,
    .drop_triggers =
        [](const Dialect&, const Names& names) {
            return "DROP FUNCTION IF EXISTS " + names.qualified("record") + "() CASCADE;\n";
        },
    .enclose = enclose,
    .live_triggers = [](const Names&) -> std::string {
        return "SELECT tgname FROM pg_trigger WHERE tgenabled IN ('O', 'A')"
               " AND tgrelid = to_regclass(concat_ws('.', quote_ident($2), quote_ident($1)))";
    },
    .wake = wake,
};

} // namespace serial_router::detail::outbox::postgres
