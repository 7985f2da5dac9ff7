#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace support {

/// Requests go from the client to the server.
enum class Traffic : std::uint8_t { requests, replies, both };

/// A TCP proxy to a port of 127.0.0.1, with the faults of a network. A fault holds from the moment
/// that its call returns until `heal`, for new connections too. Thread-safe.
class Proxy {
public:
    explicit Proxy(std::uint16_t server_port);
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;
    ~Proxy();

    [[nodiscard]] std::uint16_t port() const;

    /// Closes every connection, and each new one at once. Bytes that were held are lost.
    void cut();

    /// Keeps connections open but holds their bytes, and their ends, as a partition does.
    void silence(Traffic traffic = Traffic::both);

    /// Silences replies just before a request that contains `text` is passed on. Followed by `cut`,
    /// it loses the reply to a `COMMIT`. The client must send `text` in one piece.
    void silence_replies_at(std::string text);

    /// Holds each byte this long, keeping their order.
    void delay(std::chrono::milliseconds time, Traffic traffic = Traffic::both);

    /// Ends every fault, and delivers what was held.
    void heal();

    /// Bytes received and not yet passed on. Poll it to learn that a request or a reply was sent.
    [[nodiscard]] std::size_t held_bytes(Traffic traffic) const;

    /// How many connections have been passed on to the server so far.
    [[nodiscard]] std::size_t connections() const;

private:
    class Relay;
    std::unique_ptr<Relay> relay_;
};

} // namespace support
