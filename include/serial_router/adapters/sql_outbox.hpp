#pragma once

#include <serial_router/adapters/detail/outbox/reader.hpp>
#include <serial_router/adapters/sql_outbox_options.hpp>
#include <serial_router/adapters/sql_store.hpp>
#include <serial_router/retry_queue.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace serial_router {

/// A `DeleteSource` that gives the key of every row of a SQL store's table that changes, whoever
/// changes it. Triggers record the key in the transaction that makes the change, so it is neither
/// lost in a crash nor seen before the commit. Move it into a `Relay`.
///
/// It opens one connection of its own, on first use. Members block, throw `SqlError`, and are for
/// one thread at a time.
template <class Key>
class SqlOutbox {
public:
    /// Outboxes with the same `cache_name` share the work, so give it the name of the shared cache:
    /// two different caches must never have the same. An in-process cache gets every delete under
    /// any name. Throws `std::invalid_argument` for a senseless name or option.
    template <class Value>
    SqlOutbox(const SqlStore<Key, Value>& store, const std::string& cache_name,
              const SqlOutboxOptions& options = {})
        : reader_(std::make_unique<detail::outbox::Reader>(detail::outbox::Schema{*store.table_},
                                                           cache_name, options)) {}

    /// Creates whichever tables and triggers are missing. Any number of instances may call it at
    /// once. If nothing is missing, it changes nothing and does not lock the table.
    void install() const { reader_->schema().install(); }

    /// What `install` runs, for a migration. Needs no connection.
    [[nodiscard]] std::string install_sql() const { return reader_->schema().install_sql(); }

    /// Drops the triggers and the tables, with any deletes that are undelivered.
    [[nodiscard]] std::string uninstall_sql() const { return reader_->schema().uninstall_sql(); }

    /// Throws unless every table and trigger is there, in the format that this version knows.
    void check() const {
        const detail::outbox::Schema& schema = reader_->schema();
        schema.check(*schema.database().open_connection());
    }

    /// What the names of its tables and triggers begin with.
    [[nodiscard]] std::string name() const { return reader_->schema().names().stem(); }

    void subscribe(bool needs_every_delete) { reader_->subscribe(needs_every_delete); }

    /// A recorded key that does not fit `Key` gives `everything`.
    [[nodiscard]] DeleteBatch<Key> receive(std::size_t most, std::chrono::milliseconds wait) {
        DeleteBatch<std::string> parts = reader_->receive(most, wait);
        DeleteBatch<Key> batch{.everything = parts.everything, .lag = parts.lag};
        const detail::outbox::Names& names = reader_->schema().names();
        batch.keys.reserve(parts.keys.size() / names.parts());
        detail::SqlCells cells;
        for (std::string& part : parts.keys) {
            cells.push_back(to_cell(std::move(part), names.form(cells.size())));
            if (cells.size() == names.parts()) {
                try {
                    batch.keys.push_back(detail::from_cells<Key>(cells));
                } catch (const SqlError&) {
                    batch.everything = true;
                }
                cells.clear();
            }
        }
        return batch;
    }

    void acknowledge() { reader_->acknowledge(); }

private:
    /// Gives the part the type that `SqlColumn::to_sql` gives it.
    static SqlValue to_cell(std::string part, detail::outbox::Form form) {
        if (form == detail::outbox::Form::blob) {
            return SqlBlob{std::move(part)};
        }
        if (form == detail::outbox::Form::integer) {
            if (const auto number = detail::parse_number<std::int64_t>(part)) {
                return *number;
            }
            if (const auto number = detail::parse_number<std::uint64_t>(part)) {
                return *number;
            }
            if (part == "true" || part == "false") { // PostgreSQL's boolean.
                return std::int64_t{part == "true" ? 1 : 0};
            }
        }
        return part;
    }

    std::unique_ptr<detail::outbox::Reader> reader_;
};

} // namespace serial_router
