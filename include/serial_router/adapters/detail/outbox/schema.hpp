#pragma once

#include <serial_router/adapters/detail/outbox/postgres_dialect.hpp>
#include <serial_router/adapters/detail/outbox/row_dialects.hpp>
#include <serial_router/adapters/detail/sql/table_access.hpp>
#include <serial_router/adapters/detail/sql/words.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace serial_router::detail::outbox {

/// Creates, checks and drops the tables and triggers of one outbox.
class Schema {
public:
    explicit Schema(const SqlTableAccess& followed)
        : database_(followed.database()), dialect_(&dialect_of(database_->dialect())),
          names_(followed.table(), followed.names()) {}

    [[nodiscard]] SqlDatabase& database() const { return *database_; }
    [[nodiscard]] const Dialect& dialect() const { return *dialect_; }
    [[nodiscard]] const Names& names() const { return names_; }

    [[nodiscard]] std::string install_sql() const {
        const std::string changes = names_.qualified("changes");
        const std::string statements =
            create_tables() +
            // A trigger that named a wrong column would be accepted, and then fail every write.
            record_keys(*dialect_, names_, changes, "followed", "",
                        " FROM " + names_.quoted.table + " AS followed WHERE 1 = 0") +
            ";\n" + dialect_->create_triggers(*dialect_, names_) +
            // Rows may have changed while there were no triggers.
            record_everything(*dialect_, changes) + ";\n" +
            insert_new("format", "(version) VALUES (" + std::to_string(format_version) + ")") +
            ";\n";
        return dialect_->enclose != nullptr ? dialect_->enclose(names_, statements) : statements;
    }

    [[nodiscard]] std::string uninstall_sql() const {
        std::string sql = dialect_->drop_triggers(*dialect_, names_);
        for (const char* table : {"format", "changes", "batches", "groups"}) {
            sql += "DROP TABLE IF EXISTS " + names_.qualified(table) + ";\n";
        }
        return sql;
    }

    void install() const {
        if (missing_part(*database_->open_connection())) {
            database_->run_script(std::string{database_->dialect().begin} + ";\n" + install_sql() +
                                  "COMMIT");
            check(*database_->open_connection());
        }
    }

    /// Throws unless the outbox is whole and of our format.
    void check(SqlConnection& connection) const {
        if (const std::optional<std::string> part = missing_part(connection)) {
            fail("is not installed, or not whole: " + *part +
                 "; call install(), or run install_sql()");
        }
    }

    [[nodiscard]] std::string insert_new(std::string_view table, const std::string& row) const {
        return std::string{dialect_->insert_new} + names_.qualified(table) + " " + row +
               std::string{dialect_->unless_present};
    }

private:
    static const Dialect& dialect_of(const SqlDialect& dialect) {
        if (dialect.product == SqlDialect::Product::postgres) {
            return postgres::dialect;
        }
        return dialect.product == SqlDialect::Product::mysql ? mysql_dialect : sqlite_dialect;
    }

    [[noreturn]] void fail(const std::string& fault) const {
        throw SqlError(SqlErrorKind::mismatch,
                       "the outbox of table " + names_.quoted.table + " " + fault);
    }

    [[nodiscard]] std::string create_tables() const {
        const auto table = [&](std::string_view name, const std::string& columns) {
            return "CREATE TABLE IF NOT EXISTS " + names_.qualified(name) + " (\n  " + columns +
                   ")" + std::string{dialect_->table_options} + ";\n";
        };
        const auto key = [&](Side side) {
            return sql_list(names_.parts(), ", ", [&](std::size_t part) {
                return (Names::key_column(side, part) + " ")
                    .append(names_.form(part) == Form::blob ? dialect_->blob_type
                                                            : dialect_->text_type);
            });
        };
        return table("format", "version INTEGER PRIMARY KEY") +
               table("changes", "id " + std::string{dialect_->id_column} +
                                    ", recorded_at BIGINT NOT NULL,\n  everything SMALLINT, " +
                                    key(Side::after) + ",\n  " + key(Side::before)) +
               table("groups", "name " + std::string{dialect_->name_type} +
                                   " PRIMARY KEY, id BIGINT NOT NULL UNIQUE,"
                                   " expires_at BIGINT NOT NULL") +
               table("batches",
                     "group_id BIGINT NOT NULL, recorded_at BIGINT NOT NULL, id BIGINT NOT NULL,\n"
                     "  claimed_until BIGINT NOT NULL, key_count BIGINT NOT NULL, packed_keys " +
                         std::string{dialect_->blob_type} +
                         ",\n  PRIMARY KEY (group_id, recorded_at, id)");
    }

    /// Names something that installing would add. Throws for a fault that it would not mend.
    [[nodiscard]] std::optional<std::string> missing_part(SqlConnection& connection) const {
        const SqlTable& table = names_.table;
        const SqlCells name{table.name, table.schema.empty() ? SqlValue{} : table.schema};
        if (!dialect_->unfit_columns.empty()) {
            const SqlResult unfit = connection.run_one({dialect_->unfit_columns, name});
            for (const std::string& column : table.key) {
                if (lists(unfit, column)) {
                    fail("cannot record key column " + column +
                         ", because the text of a TIMESTAMP, a fraction of a second or a "
                         "floating-point number is not fixed");
                }
            }
        }
        if (std::optional<std::string> missing = missing_table(connection)) {
            return missing;
        }
        const SqlResult live = connection.run_one({dialect_->live_triggers(names_), name});
        for (const std::string_view suffix : dialect_->triggers) {
            if (!suffix.empty() && !lists(live, names_.bare(suffix))) {
                return "trigger " + names_.bare(suffix) + " is missing or disabled";
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<std::string> missing_table(SqlConnection& connection) const {
        SqlResult versions;
        std::optional<std::string> missing;
        try {
            versions = connection.run_one({"SELECT version FROM " + names_.qualified("format")});
            for (const char* table : {"changes", "batches", "groups"}) {
                connection.run_one({"SELECT id FROM " + names_.qualified(table) + " WHERE 1 = 0"});
            }
        } catch (const SqlError& error) {
            if (error.kind() != SqlErrorKind::other) {
                throw;
            }
            missing = std::string{"a table cannot be read ("} + error.what() + ")";
        }
        for (const SqlValue& version : versions.cells) {
            if (version != SqlValue{format_version}) {
                fail("has format version " + sql_text(version) + ", but this program knows only " +
                     std::to_string(format_version));
            }
        }
        if (!missing && versions.cells.empty()) {
            missing = "table " + names_.bare("format") + " is empty";
        }
        return missing;
    }

    static bool lists(const SqlResult& result, const std::string& name) {
        for (std::size_t i = 0; i < result.size(); ++i) {
            if (same_word(sql_text(result.row(i).front()), name)) {
                return true;
            }
        }
        return false;
    }

    std::shared_ptr<SqlDatabase> database_;
    const Dialect* dialect_;
    Names names_;
};

} // namespace serial_router::detail::outbox
