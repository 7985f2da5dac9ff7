#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace shop {

using ProductId = std::int64_t;
using OrderId = std::int64_t;

/// The description gives both the table's columns and the cache's encoding.
struct Product {
    std::string name;
    std::int64_t price_cents = 0;
    std::int64_t stock = 0;

    bool operator==(const Product&) const = default;
};
BOOST_DESCRIBE_STRUCT(Product, (), (name, price_cents, stock))

struct OrderItem {
    ProductId id = 0;
    std::int64_t quantity = 0;
};

class NoSuchProduct : public std::runtime_error {
public:
    explicit NoSuchProduct(ProductId id)
        : std::runtime_error{"there is no product " + std::to_string(id)} {}
};

class TooFewLeft : public std::runtime_error {
public:
    TooFewLeft(ProductId id, std::int64_t stock)
        : std::runtime_error{"product " + std::to_string(id) + " has only " +
                             std::to_string(stock) + " left"} {}
};

} // namespace shop
