#pragma once

#include "support/server.hpp"

#include <string>

namespace support {

/// The newest PostgreSQL under /usr/lib/postgresql, or else the one in `PATH`. Its `url()` begins
/// with `postgresql://`.
class PostgresServer : public SqlServer {
public:
    explicit PostgresServer(const SqlServerOptions& options = {});

    /// Runs statements with `psql`. Gives a line for each row, with `|` between the columns, and
    /// throws on an error.
    std::string sql(const std::string& statements) const;

private:
    std::string psql(const std::string& on_database, const std::string& statements) const;
};

} // namespace support
