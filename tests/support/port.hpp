#pragma once

#include "support/descriptor.hpp"

#include <cstdint>
#include <optional>

namespace support {

/// A free TCP port on 127.0.0.1, reserved for as long as this lives. A server that sets
/// `SO_REUSEADDR` can listen on it, and nothing else is handed it, not even between two runs of
/// that server. While nobody listens, connections are refused.
class Port {
public:
    Port();

    [[nodiscard]] std::uint16_t number() const noexcept { return number_; }

    /// The bound socket, for an owner that listens by itself.
    [[nodiscard]] int socket() const noexcept { return socket_.get(); }

private:
    Descriptor socket_;
    std::uint16_t number_;
};

/// A blocking socket connected to a port of 127.0.0.1, or nothing if it is refused.
std::optional<Descriptor> connect_to(std::uint16_t port);

} // namespace support
