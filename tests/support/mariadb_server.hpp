#pragma once

#include "support/server.hpp"

#include <string>

namespace support {

/// MariaDB, without TLS. Its `url()` begins with `mysql://`.
class MariaDbServer : public SqlServer {
public:
    explicit MariaDbServer(const SqlServerOptions& options = {});

    /// Runs statements with the `mariadb` client. Gives a line for each row, with a tab between the
    /// columns, and throws on an error.
    std::string sql(const std::string& statements) const;
};

} // namespace support
