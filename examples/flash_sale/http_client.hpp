#pragma once

#include "support/descriptor.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace shop {

struct Reply {
    // A field of the body's JSON object. These throw if there is none of that type.
    [[nodiscard]] std::int64_t number(std::string_view field) const;
    [[nodiscard]] std::string text(std::string_view field) const;

    /// 0 if the connection was refused, or ended first.
    unsigned status = 0;
    std::map<std::string, std::string> headers = {};
    std::string body = {};
};

/// A blocking client of a loopback port. It keeps its connection, and makes a new one once that has
/// ended. It never sends a request twice.
class HttpClient {
public:
    explicit HttpClient(std::uint16_t port) : port_{port} {}

    /// Gives false if there is no connection and the port refuses one.
    [[nodiscard]] bool connect();

    Reply request(std::string_view method, std::string_view target, std::string_view body = {});
    Reply get(std::string_view target) { return request("GET", target); }

    // The two halves of `request`. A failure to send shows in `receive`.
    void send(std::string_view method, std::string_view target, std::string_view body = {});
    void send_bytes(std::string_view bytes);
    /// Throws if the reply is not HTTP, or the server is silent for a minute.
    Reply receive(bool has_body = true);

private:
    bool read_more();

    std::uint16_t port_;
    std::optional<support::Descriptor> socket_;
    std::string input_;
};

} // namespace shop
