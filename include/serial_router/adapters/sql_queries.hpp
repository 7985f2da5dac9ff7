#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>
#include <serial_router/adapters/detail/sql/row_mapping.hpp>
#include <serial_router/adapters/sql_value.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router {

/// Your own statements, on a SQL store or in its transaction. Each call takes one statement, with a
/// `?` for each parameter, and prepares it once per connection. A `Row` is a scalar, a tuple or a
/// described struct, and is filled by position.
class SqlQueries {
public:
    virtual ~SqlQueries() = default;

    /// Gives the number of rows that the statement inserted, deleted or matched for an update.
    template <SqlParameter... Parameter>
    std::uint64_t execute(std::string_view sql, const Parameter&... parameters) {
        return run(statement_of(sql, parameters...)).affected;
    }

    template <detail::SqlRow Row, SqlParameter... Parameter>
    std::vector<Row> query(std::string_view sql, const Parameter&... parameters) {
        detail::SqlResult result = run(statement_of(sql, parameters...));
        std::vector<Row> rows;
        rows.reserve(result.size());
        for (std::size_t i = 0; i < result.size(); ++i) {
            rows.push_back(detail::from_cells<Row>(result.row(i)));
        }
        return rows;
    }

    /// The first row, if there is one.
    template <detail::SqlRow Row, SqlParameter... Parameter>
    std::optional<Row> query_one(std::string_view sql, const Parameter&... parameters) {
        detail::SqlResult result = run(statement_of(sql, parameters...));
        if (result.size() == 0) {
            return std::nullopt;
        }
        return detail::from_cells<Row>(result.row(0));
    }

protected:
    SqlQueries() = default;
    SqlQueries(const SqlQueries&) = default;
    SqlQueries& operator=(const SqlQueries&) = default;

private:
    virtual detail::SqlResult run(const detail::SqlStatement& statement) = 0;

    template <class... Parameter>
    static detail::SqlStatement statement_of(std::string_view sql, const Parameter&... parameters) {
        if (sql.find('\0') != std::string_view::npos) {
            throw SqlError(SqlErrorKind::other, "the statement holds a NUL character");
        }
        detail::SqlStatement statement{sql};
        detail::append_parts(statement.parameters, parameters...);
        return statement;
    }
};

} // namespace serial_router
