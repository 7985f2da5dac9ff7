#include "outbox/mysql_store.hpp"

#include <serial_router/adapters/mysql.hpp>

serial_router::SqlStore<long, long>
outbox_test::open_mysql(const std::string& url, const serial_router::SqlTable& table,
                        const serial_router::SqlOptions& options) {
    return serial_router::MysqlStore<long, long>{url, table, options};
}
