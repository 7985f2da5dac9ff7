#pragma once

// Both units include these, so the link fails if a header defines something that is not inline.
#include <serial_router/adapters/redis.hpp>
#include <serial_router/audit.hpp>
#include <serial_router/prometheus.hpp>
#include <serial_router/relay.hpp>

// From here to `Products` it is the manual's sample.

#include <serial_router/adapters/sqlite.hpp>
#include <serial_router/serial_router.hpp>

#include <boost/describe/class.hpp>

namespace sr = serial_router;

struct Product {
    std::string name;
    int stock = 0;
};
BOOST_DESCRIBE_STRUCT(Product, (), (name, stock))

using Products = sr::SqliteStore<long, Product>;
using LocalRouter = sr::SerialRouter<long, Products, sr::MemoryCache<long, Product>>;

/// The other unit's way to call `router.get(sku)`.
[[gnu::visibility("default")]] int borrowed_stock(LocalRouter& router, long sku);
