#pragma once

#include "service/table.hpp"

#include <serial_router/adapters/sql_store.hpp>

#include <string>

namespace service {

inline serial_router::SqlTable items() {
    return {.name = "items", .key = {"id"}, .columns = {"value"}};
}

serial_router::SqlStoreBase open_database(const Address& address);
serial_router::SqlStoreBase open_mysql(const Address& address);

/// This library's store for the table.
template <class Key>
serial_router::SqlStore<Key, std::string> open_store(const Address& address) {
    return {open_database(address), items()};
}

} // namespace service
