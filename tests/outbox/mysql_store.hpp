#pragma once

#include <serial_router/adapters/sql_store.hpp>

#include <string>

namespace outbox_test {

/// Keeps Boost.MySQL, which is slow to compile, in one small translation unit.
serial_router::SqlStore<long, long> open_mysql(const std::string& url,
                                               const serial_router::SqlTable& table,
                                               const serial_router::SqlOptions& options);

} // namespace outbox_test
