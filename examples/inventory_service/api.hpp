#pragma once

#include "inventory_service/http/message.hpp"
#include "inventory_service/http/metrics.hpp"
#include "inventory_service/inventory.hpp"

namespace shop {

/// The routes. Thread-safe.
struct Api {
    /// A failure is a response too.
    [[nodiscard]] asio::awaitable<http::Response> answer(http::Request request) const;

    Inventory& inventory;
    const http::Metrics& metrics;
};

} // namespace shop
