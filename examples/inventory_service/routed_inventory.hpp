#pragma once

#include "inventory_service/database.hpp"
#include "inventory_service/inventory.hpp"
#include "inventory_service/log.hpp"

#include <serial_router/adapters/sql_outbox.hpp>
#include <serial_router/audit.hpp>
#include <serial_router/relay.hpp>
#include <serial_router/router.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace shop {

/// The inventory behind a router. This file is all that the service does about consistency.
template <sr::Cache<ProductId, Product> Cache>
class RoutedInventory final : public Inventory {
public:
    RoutedInventory(const asio::any_io_executor& executor, Cache cache, const Settings& settings)
        : database_{open_database(settings.store)},
          router_{executor, database_.products, std::move(cache), router_options(settings)} {
        if (settings.outbox) {
            sr::SqlOutbox<ProductId> outbox{
                database_.products, settings.cache_name, {.poll_interval = settings.outbox_poll}};
            outbox.install();
            relay_.emplace(router_, std::move(outbox));
        }
    }

    asio::awaitable<Row> get(ProductId id) override {
        return router_.async_get(id, asio::use_awaitable);
    }

    asio::awaitable<std::vector<Row>> get_many(std::vector<ProductId> ids) override {
        return router_.async_get_many(std::move(ids), asio::use_awaitable);
    }

    asio::awaitable<Row> refresh(ProductId id) override {
        return router_.async_refresh(id, asio::use_awaitable);
    }

    asio::awaitable<sr::WriteResult<void>> put(ProductId id, Product product) override {
        return router_.async_put(id, std::move(product), asio::use_awaitable);
    }

    asio::awaitable<sr::WriteResult<void>> erase(ProductId id) override {
        return router_.async_erase(id, asio::use_awaitable);
    }

    /// As an update, it shares a transaction with the other purchases that wait for the product.
    asio::awaitable<sr::WriteResult<Row>> purchase(OrderItem item) override {
        const auto take = [item](Row product) {
            if (!product) {
                throw NoSuchProduct{item.id};
            }
            if (product->stock < item.quantity) {
                throw TooFewLeft{item.id, product->stock};
            }
            product->stock -= item.quantity;
            return product;
        };
        return router_.async_update(item.id, take, asio::use_awaitable);
    }

    asio::awaitable<sr::WriteResult<OrderId>> order(std::vector<OrderItem> items) override {
        std::vector<ProductId> ids(items.size());
        std::ranges::transform(items, ids.begin(), &OrderItem::id);
        auto place = [this, items = std::move(items)](sr::SqlTransaction& transaction) {
            return database_.place_order(transaction, items);
        };
        return router_.async_write(std::move(ids), std::move(place), asio::use_awaitable);
    }

    [[nodiscard]] sr::Stats stats() const override { return router_.stats(); }

    void close() override { router_.close(); }

private:
    static sr::Options router_options(const Settings& settings) {
        return {.timeout = settings.timeout,
                .workers = settings.workers,
                .max_pending = settings.max_pending,
                .on_event = [](const sr::Event& event) { log_problem(event.message, event.error); },
                .hot_keys = settings.hot_keys};
    }

    Database database_;
    sr::SerialRouter<ProductId, ProductStore, Cache> router_;
    sr::Audit audit_{router_};
    std::optional<sr::Relay> relay_;
};

} // namespace shop
