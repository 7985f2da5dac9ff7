#pragma once

#include <serial_router/adapters/detail/sql/connection.hpp>

#include <boost/mysql/diagnostics.hpp>
#include <boost/mysql/error_categories.hpp>
#include <boost/mysql/field_view.hpp>
#include <boost/mysql/results.hpp>

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <variant>

namespace serial_router::detail {

/// Refers to the text or blob in `value`.
inline boost::mysql::field_view mysql_field(const SqlValue& value) {
    using boost::mysql::field_view;
    return std::visit(
        []<class Held>(const Held& held) {
            if constexpr (std::same_as<Held, std::monostate>) {
                return field_view{};
            } else if constexpr (std::same_as<Held, SqlBlob>) {
                const void* bytes = held.bytes.data();
                return field_view{boost::mysql::blob_view{static_cast<const unsigned char*>(bytes),
                                                          held.bytes.size()}};
            } else {
                return field_view{held};
            }
        },
        value);
}

inline SqlValue mysql_value(boost::mysql::field_view field) {
    using boost::mysql::field_kind;
    switch (field.kind()) {
    case field_kind::null: return {};
    case field_kind::int64: return field.get_int64();
    case field_kind::uint64: return SqlColumn<std::uint64_t>::to_sql(field.get_uint64());
    case field_kind::float_: return static_cast<double>(field.get_float());
    case field_kind::double_: return field.get_double();
    case field_kind::string: return std::string{field.get_string()};
    case field_kind::blob: return SqlBlob{{field.get_blob().begin(), field.get_blob().end()}};
    default: break;
    }
    std::ostringstream date_or_time;
    date_or_time << field;
    std::string text = std::move(date_or_time).str();
    constexpr std::string_view no_fraction = ".000000";
    if (text.ends_with(no_fraction)) {
        text.resize(text.size() - no_fraction.size());
    }
    return text;
}

inline SqlResult mysql_rows(const boost::mysql::results& result) {
    SqlResult converted;
    converted.width = result.meta().size();
    converted.cells.reserve(result.rows().size() * converted.width);
    for (const auto row : result.rows()) {
        for (const auto field : row) {
            converted.cells.push_back(mysql_value(field));
        }
    }
    // An update's count leaves out the rows that already had the new values.
    constexpr std::string_view matched = "Rows matched: ";
    std::string_view info = result.info();
    converted.affected = result.affected_rows();
    if (info.starts_with(matched)) {
        info.remove_prefix(matched.size());
        converted.affected = parse_number<std::uint64_t>(info.substr(0, info.find(' ')))
                                 .value_or(converted.affected);
    }
    return converted;
}

inline SqlErrorKind mysql_error_kind(int number) {
    switch (number) {
    case 1062: // ER_DUP_ENTRY
    case 1586: // ER_DUP_ENTRY_WITH_KEY_NAME
        return SqlErrorKind::duplicate;
    case 1048: // ER_BAD_NULL_ERROR
    case 1364: // ER_NO_DEFAULT_FOR_FIELD
    case 1451: // ER_ROW_IS_REFERENCED_2
    case 1452: // ER_NO_REFERENCED_ROW_2
    case 3819: // MySQL's ER_CHECK_CONSTRAINT_VIOLATED
    case 4025: // MariaDB's ER_CONSTRAINT_FAILED
        return SqlErrorKind::constraint;
    case 1264: // ER_WARN_DATA_OUT_OF_RANGE
    case 1265: // WARN_DATA_TRUNCATED
    case 1292: // ER_TRUNCATED_WRONG_VALUE
    case 1366: // ER_TRUNCATED_WRONG_VALUE_FOR_FIELD
    case 1406: // ER_DATA_TOO_LONG
        return SqlErrorKind::mismatch;
    case 1020: // ER_CHECKREAD
    case 1213: // ER_LOCK_DEADLOCK
        return SqlErrorKind::conflict;
    case 1205: // ER_LOCK_WAIT_TIMEOUT
    case 1969: // MariaDB's ER_STATEMENT_TIMEOUT
    case 3024: // MySQL's ER_QUERY_TIMEOUT
        return SqlErrorKind::timed_out;
    // None of these promises a rollback.
    case 1053: // ER_SERVER_SHUTDOWN
    case 1152: // ER_ABORTING_CONNECTION
    case 1153: // ER_NET_PACKET_TOO_LARGE
    case 1180: // ER_ERROR_DURING_COMMIT
    case 1317: // ER_QUERY_INTERRUPTED
    case 1927: // MariaDB's ER_CONNECTION_KILLED
    case 4031: // MySQL's ER_CLIENT_INTERACTION_TIMEOUT
        return SqlErrorKind::connection_lost;
    default:
        // Network errors, and a client's own errors as a proxy passes them on.
        return (number >= 1158 && number <= 1161) || (number >= 2000 && number <= 2999)
                   ? SqlErrorKind::connection_lost
                   : SqlErrorKind::other;
    }
}

inline SqlError mysql_error(const boost::system::error_code& code,
                            const boost::mysql::diagnostics& diagnostics) {
    const bool from_server = code.category() == boost::mysql::get_common_server_category() ||
                             code.category() == boost::mysql::get_mysql_server_category() ||
                             code.category() == boost::mysql::get_mariadb_server_category();
    if (!from_server) {
        return {SqlErrorKind::connection_lost, "MySQL: the connection failed: " + code.message()};
    }
    return {mysql_error_kind(code.value()), "MySQL: " + std::string{diagnostics.server_message()},
            std::to_string(code.value())};
}

} // namespace serial_router::detail
