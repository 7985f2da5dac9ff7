#include "chaos/ledger.hpp"

#include <serial_router/adapters/mysql.hpp>

namespace chaos {

Ledger open_mysql_ledger(const std::string& url) {
    return serial_router::MysqlStore<std::int64_t, Account>{url, ledger_table()};
}

} // namespace chaos
