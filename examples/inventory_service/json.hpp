#pragma once

#include "inventory_service/product.hpp"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace shop {

inline constexpr std::size_t max_products_per_request = 256;
inline constexpr std::size_t max_name_bytes = 200;

/// A client's mistake. The message names it.
class BadInput : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;

    static BadInput out_of_range(const std::string& what, std::int64_t least) {
        return BadInput{what + " must be a whole number from " + std::to_string(least) + " to " +
                        std::to_string(std::numeric_limits<std::int64_t>::max())};
    }
};

// These throw `BadInput`, also for a field that they do not know.

/// The body may repeat the product's `id`, so that what a GET gave can be PUT back.
Product parse_product(ProductId id, std::string_view body);
std::int64_t parse_quantity(std::string_view body);
std::vector<OrderItem> parse_order(std::string_view body);

std::string to_json(ProductId id, const Product& product);
std::string to_json(std::span<const ProductId> ids,
                    std::span<const std::optional<Product>> products);
std::string order_json(OrderId id);
std::string health_json(bool cache_in_use);

} // namespace shop
