#pragma once

#include "flash_sale/http_client.hpp"
#include "support/port.hpp"
#include "support/process.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shop {

/// The path of the built `inventory_service`.
std::string service_program();

/// A process that serves the inventory's API, on a loopback port that it keeps across restarts. It
/// is ready for clients once its constructor or `start` returns.
class Instance {
public:
    explicit Instance(std::vector<std::string> arguments, std::string program = service_program());

    void start();
    [[nodiscard]] support::Process& process() { return process_; }
    [[nodiscard]] std::uint16_t port() const { return port_.number(); }
    [[nodiscard]] HttpClient client() const { return HttpClient{port()}; }

    /// The first sample in `/metrics` whose line begins with `name`. Throws if there is none.
    [[nodiscard]] double metric(std::string_view name) const;

private:
    support::Port port_;
    support::Process process_;
};

// Parts of requests.

inline std::string product_path(std::int64_t id) {
    return "/products/" + std::to_string(id);
}

inline std::string product_body(std::int64_t stock) {
    return R"({"name":"Kettle","price_cents":2500,"stock":)" + std::to_string(stock) + '}';
}

inline std::string purchase_body(std::int64_t quantity) {
    return R"({"quantity":)" + std::to_string(quantity) + '}';
}

} // namespace shop
