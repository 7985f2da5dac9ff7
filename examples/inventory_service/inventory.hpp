#pragma once

#include "inventory_service/product.hpp"
#include "inventory_service/settings.hpp"

#include <serial_router/results.hpp>
#include <serial_router/stats.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace shop {

namespace asio = boost::asio;
namespace sr = serial_router;

using Row = std::optional<Product>;

/// What the API needs of the products, whatever holds them. Thread-safe. A purchase or an order
/// that throws `NoSuchProduct` or `TooFewLeft` has changed nothing.
class Inventory {
public:
    virtual ~Inventory() = default;

    virtual asio::awaitable<Row> get(ProductId id) = 0;
    virtual asio::awaitable<std::vector<Row>> get_many(std::vector<ProductId> ids) = 0;
    virtual asio::awaitable<Row> refresh(ProductId id) = 0;
    virtual asio::awaitable<sr::WriteResult<void>> put(ProductId id, Product product) = 0;
    virtual asio::awaitable<sr::WriteResult<void>> erase(ProductId id) = 0;
    /// Gives the product as the purchase left it.
    virtual asio::awaitable<sr::WriteResult<Row>> purchase(OrderItem item) = 0;
    virtual asio::awaitable<sr::WriteResult<OrderId>> order(std::vector<OrderItem> items) = 0;

    [[nodiscard]] virtual sr::Stats stats() const = 0;
    /// Finishes what is under way. It blocks, so it is not for an event loop's thread.
    virtual void close() = 0;
};

// These block, and need `executor` to be running on another thread.
std::unique_ptr<Inventory> open_on_memory(const asio::any_io_executor& executor,
                                          const Settings& settings);
std::unique_ptr<Inventory> open_on_redis(const asio::any_io_executor& executor,
                                         const Settings& settings);

} // namespace shop
