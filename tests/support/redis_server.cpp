#include "support/redis_server.hpp"

#include "support/eventually.hpp"

#include <stdexcept>
#include <utility>

namespace support {

std::filesystem::path redis_program() {
    return find_program(environment_variable("SERIAL_ROUTER_REDIS_SERVER", "redis-server"));
}

std::string redis_cli(std::uint16_t port, const std::vector<std::string>& arguments) {
    Command command{
        .program = find_program("redis-cli", {redis_program().parent_path()}),
        .arguments = {"-e", "--no-auth-warning", "-h", "127.0.0.1", "-p", std::to_string(port)}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return run(std::move(command));
}

RedisServer::RedisServer(const std::vector<std::string>& arguments)
    : Server{"Ready to accept connections", {}} {
    launch({.program = redis_program(),
            .arguments = {"--bind", "127.0.0.1", "--port", std::to_string(port()), "--dir",
                          directory(), "--save", ""}},
           arguments);
}

std::string RedisServer::url(std::uint16_t through_port) {
    return "redis://127.0.0.1:" + std::to_string(through_port);
}

void RedisServer::await(const std::vector<std::string>& command, const std::string& text) const {
    if (!eventually([&] { return cli(command).find(text) != std::string::npos; })) {
        throw std::runtime_error("Redis never said " + text + ":\n" + cli(command));
    }
}

void RedisServer::follow(const RedisServer& primary) const {
    primary.cli({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    cli({"REPLICAOF", "127.0.0.1", std::to_string(primary.port())});
    await({"INFO"}, "master_link_status:up");
    primary.await({"INFO"}, "rdb_bgsave_in_progress:0");
}

} // namespace support
