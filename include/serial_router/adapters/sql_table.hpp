#pragma once

#include <string>
#include <vector>

namespace serial_router {

/// Where a SQL store keeps its rows. Every name is quoted, so give it as the database stores it.
struct SqlTable {
    std::string name;
    /// One column for each part of the key. May be left out for a key that is a described struct.
    std::vector<std::string> key = {};
    /// One column for each part of the value. May be left out for a described struct, whose
    /// members then name the columns.
    std::vector<std::string> columns = {};
    /// The table's schema, if it is not the connection's default.
    std::string schema = {};
};

} // namespace serial_router
