#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>
#include <serial_router/adapters/sql_value.hpp>

#include <boost/describe/members.hpp>
#include <boost/describe/modifiers.hpp>
#include <boost/mp11/list.hpp>

#include <concepts>
#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace serial_router::detail {

template <class T>
concept SqlScalar = SqlParameter<T> && requires(const SqlValue& value) {
    { SqlColumn<T>::from_sql(value) } -> std::convertible_to<T>;
};

template <class T>
concept SqlDescribed = !SqlScalar<T> && boost::describe::has_describe_members<T>::value;

template <class T>
using SqlMembers =
    boost::mp11::mp_rename<boost::describe::describe_members<T, boost::describe::mod_public |
                                                                    boost::describe::mod_inherited>,
                           std::tuple>;

/// References to the parts of a scalar, a described struct or a tuple, one for each column.
template <class Row>
auto sql_parts(Row& row) {
    using Plain = std::remove_const_t<Row>;
    if constexpr (SqlScalar<Plain>) {
        return std::tie(row);
    } else if constexpr (SqlDescribed<Plain>) {
        return std::apply([&](auto... member) { return std::tie(row.*member.pointer...); },
                          SqlMembers<Plain>{});
    } else if constexpr (requires { std::tuple_size<Plain>::value; }) {
        return std::apply([](auto&... part) { return std::tie(part...); }, row);
    }
}

template <class Row>
using SqlParts = decltype(sql_parts(std::declval<Row&>()));

template <class Parts>
inline constexpr bool all_sql_scalars = false;
template <class... Part>
inline constexpr bool all_sql_scalars<std::tuple<Part&...>> = sizeof...(Part) > 0 &&
                                                              (SqlScalar<Part> && ...);

template <class Row>
concept SqlRow = std::default_initializable<Row> && all_sql_scalars<SqlParts<Row>>;

template <SqlRow Row>
inline constexpr std::size_t sql_width = std::tuple_size_v<SqlParts<Row>>;

/// The member names of a described struct, and none for any other row.
template <SqlRow Row>
std::vector<std::string> sql_member_names() {
    if constexpr (SqlDescribed<Row>) {
        return std::apply(
            [](auto... member) { return std::vector<std::string>{std::string{member.name}...}; },
            SqlMembers<Row>{});
    } else {
        return {};
    }
}

template <SqlParameter... Part>
void append_parts(SqlCells& cells, const Part&... part) {
    (cells.push_back(SqlColumn<std::decay_t<const Part>>::to_sql(part)), ...);
}

template <SqlRow Row>
void append_row(SqlCells& cells, const Row& row) {
    std::apply([&](const auto&... part) { detail::append_parts(cells, part...); },
               detail::sql_parts(row));
}

template <SqlRow Row>
SqlCells to_cells(const Row& row) {
    SqlCells cells;
    cells.reserve(sql_width<Row>);
    detail::append_row(cells, row);
    return cells;
}

/// Takes a string's bytes from the cell.
template <SqlScalar Part>
Part from_cell(SqlValue& cell) {
    if constexpr (std::same_as<Part, std::string>) {
        if (auto* text = std::get_if<std::string>(&cell)) {
            return std::move(*text);
        }
        if (auto* blob = std::get_if<SqlBlob>(&cell)) {
            return std::move(blob->bytes);
        }
    }
    return SqlColumn<Part>::from_sql(cell);
}

/// Uses up `cells`. `names` are for error messages. Without them, columns are numbered from 1.
template <SqlRow Row>
Row from_cells(std::span<SqlValue> cells, std::span<const std::string> names = {}) {
    if (cells.size() != sql_width<Row>) {
        throw SqlError(SqlErrorKind::mismatch, "the query gives " + std::to_string(cells.size()) +
                                                   " columns, but its C++ row takes " +
                                                   std::to_string(sql_width<Row>));
    }
    Row row{};
    std::size_t column = 0;
    try {
        std::apply([&]<class... Part>(
                       Part&... part) { ((part = from_cell<Part>(cells[column]), ++column), ...); },
                   detail::sql_parts(row));
    } catch (const std::exception& error) {
        const std::string name = names.empty() ? std::to_string(column + 1) : names[column];
        throw SqlError(SqlErrorKind::mismatch, "cannot read column " + name + ": " + error.what());
    }
    return row;
}

} // namespace serial_router::detail
