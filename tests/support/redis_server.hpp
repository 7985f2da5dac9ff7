#pragma once

#include "support/server.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace support {

/// A Redis with no password, which saves only when told to. The program is the one that the
/// environment variable `SERIAL_ROUTER_REDIS_SERVER` names, or else `redis-server` in `PATH`.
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

    /// Runs `redis-cli` on the server, as in `cli({"GET", "a"})`. Gives the bare reply, and throws
    /// if that is an error.
    std::string cli(const std::vector<std::string>& arguments) const;
};

} // namespace support
