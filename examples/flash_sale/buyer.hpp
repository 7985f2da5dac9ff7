#pragma once

#include "flash_sale/http_client.hpp"
#include "flash_sale/instance.hpp"
#include "flash_sale/ledger.hpp"

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace shop {

inline constexpr std::int64_t product_on_sale = 1;

/// Sends each request to an instance picked at random, as a load balancer would.
class Buyer {
public:
    Buyer(std::span<const std::uint16_t> ports, Ledger& ledger)
        : clients_(ports.begin(), ports.end()), ledger_{ledger} {}

    /// Buys a few units, then looks at the stock. Gives false once there is none.
    bool visit() {
        const std::int64_t quantity = std::uniform_int_distribution<std::int64_t>{1, 3}(random_);
        const Reply reply = pick().request("POST", path_ + "/purchase", purchase_body(quantity));
        switch (reply.status) {
        case 200: ledger_.sold(quantity, reply.number("stock")); break;
        case 409:
        case 503: ledger_.refused(quantity); break;
        case 0:
        case 504: ledger_.unknown(quantity); break;
        default: throw std::runtime_error{"a purchase got " + reply.body};
        }

        const Totals before = ledger_.totals();
        if (const Reply product = pick().get(path_); product.status == 200) {
            ledger_.read(product.number("stock"), before);
        }
        return reply.status != 409 || quantity > 1;
    }

private:
    HttpClient& pick() {
        const std::size_t first = random_();
        for (std::size_t i = 0; i < clients_.size(); ++i) {
            if (HttpClient& client = clients_[(first + i) % clients_.size()]; client.connect()) {
                return client;
            }
        }
        throw std::runtime_error{"every instance is down"};
    }

    std::string path_ = product_path(product_on_sale);
    std::vector<HttpClient> clients_;
    Ledger& ledger_;
    std::minstd_rand random_{std::random_device{}()};
};

} // namespace shop
