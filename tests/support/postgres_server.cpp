#include "support/postgres_server.hpp"

#include <algorithm>
#include <functional>

namespace support {
namespace {

/// Debian keeps the server's programs out of `PATH`.
std::filesystem::path postgres_program(const std::string& name) {
    std::vector<std::filesystem::path> directories;
    std::error_code absent;
    for (const auto& version : std::filesystem::directory_iterator{"/usr/lib/postgresql", absent}) {
        directories.push_back(version.path() / "bin");
    }
    std::sort(directories.begin(), directories.end(), std::greater{});
    return find_program(name, directories);
}

} // namespace

// SIGKILL would leave the server's children running for a while, and leak its shared memory.
PostgresServer::PostgresServer(const SqlServerOptions& options)
    : SqlServer{"postgresql", "ready to accept connections", {.stop = SIGINT, .crash = SIGQUIT}} {
    const std::string data = directory() / "data";
    run({.program = postgres_program("initdb"),
         .arguments = {"--pgdata", data, "--username", user, "--pwfile",
                       write_file("password", password()), "--auth=scram-sha-256", "--no-locale",
                       "--encoding=UTF8", "--no-sync"},
         .unprivileged = true});
    launch({.program = postgres_program("postgres"),
            .arguments = {"-D", data, "-h", "127.0.0.1", "-p", std::to_string(port()),
                          "--unix_socket_directories=", "--max_connections=200",
                          options.durable ? "--fsync=on" : "--fsync=off"},
            .unprivileged = true},
           options.arguments);
    psql("postgres", std::string{"CREATE DATABASE "} + database);
}

std::string PostgresServer::sql(const std::string& statements) const {
    return psql(database, statements);
}

std::string PostgresServer::psql(const std::string& on_database,
                                 const std::string& statements) const {
    return run({.program = postgres_program("psql"),
                .arguments = {"--no-psqlrc", "--quiet", "--tuples-only", "--no-align",
                              "--host=127.0.0.1", "--port", std::to_string(port()), "--username",
                              user, "--dbname", on_database, "--command", statements},
                .environment = {"PGPASSWORD=" + password(), "PGCLIENTENCODING=UTF8"}});
}

} // namespace support
