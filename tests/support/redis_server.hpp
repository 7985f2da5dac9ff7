#pragma once

#include "support/server.hpp"

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace support {

/// What the environment variable `SERIAL_ROUTER_REDIS_SERVER` names, or else `redis-server`.
std::filesystem::path redis_program();

/// Runs `redis-cli` on a port of 127.0.0.1. Gives the bare reply, and throws if that is an error.
std::string redis_cli(std::uint16_t port, const std::vector<std::string>& arguments);

/// A Redis with no password, which saves only when told to.
class RedisServer : public Server {
public:
    /// `arguments` go on the server's command line, where they override ours.
    explicit RedisServer(const std::vector<std::string>& arguments = {});

    [[nodiscard]] std::string url() const { return url(port()); }
    /// The URL that reaches the server through another port, such as a `Proxy`'s.
    [[nodiscard]] static std::string url(std::uint16_t through_port);

    /// A frozen server keeps its connections and accepts new ones, but answers nothing.
    void freeze() const { process().freeze(); }
    void resume() const { process().resume(); }

    /// As in `cli({"GET", "a"})`.
    std::string cli(const std::vector<std::string>& arguments) const {
        return redis_cli(port(), arguments);
    }

    /// Repeats `command` until its reply contains `text`, or throws.
    void await(const std::vector<std::string>& command, const std::string& text) const;

    /// Returns once this server has replaced its data by the primary's.
    void follow(const RedisServer& primary) const;
};

} // namespace support
