#include "http/baseline.hpp"

#include "http/blocking_redis.hpp"
#include "inventory_service/database.hpp"
#include "inventory_service/service.hpp"

#include <serial_router/codec.hpp>

#include <boost/url/url_view.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace bench {
namespace {

using namespace shop;
using Codec = sr::Codec<Row>;

/// A hit is one GET. A miss adds a prepared SELECT and a SET. A purchase is one prepared UPDATE and
/// a DEL. Each blocks its event loop, which has a Redis connection of its own.
class CacheAside final : public Inventory {
public:
    explicit CacheAside(const Settings& settings)
        : database_{open_database(settings.store)}, prefix_{settings.cache_name + ':'},
          redis_port_{boost::urls::url_view{settings.cache}.port_number()} {}

    asio::awaitable<Row> get(ProductId id) override {
        redis().queue({"GET", key(id)});
        const BlockingRedis::Reply reply = redis().next_reply();
        co_return reply->type == REDIS_REPLY_NIL ? std::move(load({&id, 1}).front())
                                                 : Codec::decode({reply->str, reply->len}).value();
    }

    /// Only the warm-up calls it, to fill the cache.
    asio::awaitable<std::vector<Row>> get_many(std::vector<ProductId> ids) override {
        co_return load(ids);
    }

    asio::awaitable<Row> refresh(ProductId id) override { co_return load({&id, 1}).front(); }

    asio::awaitable<sr::WriteResult<void>> put(ProductId id, Product product) override {
        database_.products.save(id, product);
        co_return forget(id);
    }

    asio::awaitable<sr::WriteResult<void>> erase(ProductId id) override {
        database_.products.erase(id);
        co_return forget(id);
    }

    asio::awaitable<sr::WriteResult<Row>> purchase(OrderItem item) override {
        sr::WriteResult<Row> write{database_.products.query_one<Product>(
            "UPDATE products SET stock = stock - ? WHERE id = ? AND stock >= ?"
            " RETURNING name, price_cents, stock",
            item.quantity, item.id, item.quantity)};
        if (!write.value) {
            const Row product = database_.products.load(item.id);
            product ? throw TooFewLeft{item.id, product->stock} : throw NoSuchProduct{item.id};
        }
        forget(item.id);
        co_return write;
    }

    asio::awaitable<sr::WriteResult<OrderId>> order(std::vector<OrderItem> items) override {
        sr::WriteResult<OrderId> write{};
        database_.products.transact([&](sr::SqlTransaction& transaction) {
            write.value = database_.place_order(transaction, items);
        });
        for (const OrderItem& item : items) {
            forget(item.id);
        }
        co_return write;
    }

    [[nodiscard]] sr::Stats stats() const override { return {}; }
    void close() override {}

private:
    [[nodiscard]] BlockingRedis& redis() const {
        thread_local BlockingRedis connection{redis_port_};
        return connection;
    }

    [[nodiscard]] std::string key(ProductId id) const { return prefix_ + std::to_string(id); }

    std::vector<Row> load(std::span<const ProductId> ids) {
        std::vector<Row> rows = database_.products.load_many(ids);
        for (std::size_t i = 0; i < ids.size(); ++i) {
            std::string bytes;
            Codec::encode(rows[i], bytes);
            redis().queue({"SET", key(ids[i]), bytes, "EX", "600"});
        }
        for (std::size_t i = 0; i < ids.size(); ++i) {
            redis().next_reply();
        }
        return rows;
    }

    sr::WriteResult<void> forget(ProductId id) {
        redis().queue({"DEL", key(id)});
        redis().next_reply();
        return {};
    }

    Database database_;
    std::string prefix_;
    int redis_port_;
};

} // namespace

int run_cache_aside_service(int argc, char** argv) {
    return run_service(argc, argv,
                       [](const auto&, const Settings& settings) -> std::unique_ptr<Inventory> {
                           return std::make_unique<CacheAside>(settings);
                       });
}

} // namespace bench
