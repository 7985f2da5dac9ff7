#include "support/redis_server.hpp"

#include <utility>

namespace support {
namespace {

std::filesystem::path redis_program() {
    return find_program(environment_variable("SERIAL_ROUTER_REDIS_SERVER", "redis-server"));
}

} // namespace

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

std::string RedisServer::cli(const std::vector<std::string>& arguments) const {
    Command command{
        .program = find_program("redis-cli", {redis_program().parent_path()}),
        .arguments = {"-e", "--no-auth-warning", "-h", "127.0.0.1", "-p", std::to_string(port())}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return run(std::move(command));
}

} // namespace support
