#pragma once

#include <serial_router/adapters/sql_store.hpp>

#include <boost/describe/class.hpp>

#include <cstdint>
#include <string>

namespace chaos {

struct Account {
    std::int64_t stamp = 0; ///< No two writes share one, so it names the value in a history.
    std::int64_t total = 0; ///< Each update adds one.
};
BOOST_DESCRIBE_STRUCT(Account, (), (stamp, total))

using Ledger = serial_router::SqlStore<std::int64_t, Account>;

inline serial_router::SqlTable ledger_table() {
    return {.name = "ledger", .key = {"id"}};
}

/// In a file of its own, because Boost.MySQL is slow to compile.
Ledger open_mysql_ledger(const std::string& url);

} // namespace chaos
