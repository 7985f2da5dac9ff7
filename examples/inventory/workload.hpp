#pragma once

#include "inventory/database.hpp"
#include "inventory/settings.hpp"
#include "support/keys.hpp"
#include "support/statistics.hpp"
#include "support/timing.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace inventory {

/// What a design offers its clients. Both calls give the stock; `purchase` gives what it left.
struct Shop {
    std::function<Stock(Sku)> read;
    std::function<Stock(Sku)> purchase;
};

struct Outcome {
    std::uint64_t stale_reads;
    std::uint64_t store_queries;
    double requests_per_second;
    double p99_milliseconds;
};

/// The requests of every client, drawn once so that each design gets the same ones.
class Workload {
public:
    explicit Workload(const Settings& settings)
        : products_{static_cast<std::size_t>(settings.products)},
          clients_(static_cast<std::size_t>(settings.clients)), sold_(products_) {
        bench::KeySource skus{bench::Popularity::zipf, products_};
        std::mt19937_64 random{bench::fresh_seed()};
        std::bernoulli_distribution is_purchase{settings.purchase_percent / 100.0};
        for (std::vector<Request>& requests : clients_) {
            for (const Sku sku : skus.stream(static_cast<std::size_t>(settings.requests))) {
                requests.push_back({sku, is_purchase(random)});
                sold_[static_cast<std::size_t>(sku)] += requests.back().is_purchase ? 1 : 0;
            }
        }
    }

    /// Stock only falls. So a read is stale if it shows more than was left by a purchase that had
    /// returned before the read began. Throws if a purchase was lost or made twice.
    [[nodiscard]] Outcome run(const Shop& shop, const Database& database) const {
        std::vector<std::atomic<Stock>> known_sold(products_);
        std::atomic<std::uint64_t> stale_reads = 0;
        const auto serve = [&](const Request& request) {
            std::atomic<Stock>& sold = known_sold[static_cast<std::size_t>(request.sku)];
            if (request.is_purchase) {
                raise_to(sold, opening_stock - shop.purchase(request.sku));
            } else if (const Stock most = opening_stock - sold; shop.read(request.sku) > most) {
                ++stale_reads;
            }
        };

        const std::size_t each = clients_.front().size();
        std::vector<double> latencies(clients_.size() * each);
        const double seconds = bench::seconds_on_threads(clients_.size(), [&](std::size_t client) {
            for (std::size_t index = 0; index < each; ++index) {
                latencies[(client * each) + index] =
                    bench::seconds_of([&] { serve(clients_[client][index]); });
            }
        });
        audit(database);
        return {stale_reads, database.queries(), static_cast<double>(latencies.size()) / seconds,
                1'000 * bench::percentile(latencies, 0.99)};
    }

private:
    struct Request {
        Sku sku;
        bool is_purchase;
    };

    static void raise_to(std::atomic<Stock>& highest, Stock value) {
        Stock seen = highest;
        while (seen < value && !highest.compare_exchange_weak(seen, value)) {
        }
    }

    void audit(const Database& database) const {
        for (std::size_t sku = 0; sku < products_; ++sku) {
            if (database.true_stock(static_cast<Sku>(sku)) != opening_stock - sold_[sku]) {
                throw std::runtime_error{"the stock of product " + std::to_string(sku) +
                                         " does not match its purchases"};
            }
        }
    }

    std::size_t products_;
    std::vector<std::vector<Request>> clients_;
    std::vector<Stock> sold_;
};

} // namespace inventory
