#pragma once

#include "flash_sale/instance.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// Redis and a durable PostgreSQL, in which each contender has a name of its own.
class Site {
public:
    explicit Site(std::int64_t products) : products_{products} {}

    [[nodiscard]] std::int64_t products() const { return products_; }

    /// Creates a schema, and gives the arguments that put a service on it.
    [[nodiscard]] std::vector<std::string> add_tenant(const std::string& name) const {
        postgres_.sql("CREATE SCHEMA " + name);
        return {"--store=" + postgres_.url() + "?options=-csearch_path%3D" + name,
                "--cache=" + redis_.url(), "--cache-name=" + name};
    }

    /// Once a service has created the tables, fills them. Replica mode keeps triggers from firing.
    void stock(const std::string& name) const {
        postgres_.sql("SET session_replication_role = replica; INSERT INTO " + name +
                      ".products SELECT id, 'Product number ' || id, 2500, 1000000000"
                      " FROM generate_series(0, " +
                      std::to_string(products_ - 1) + ") AS id; ANALYZE " + name + ".products");
    }

    /// Reads every product, so that the cache is full.
    void warm(const shop::Instance& instance) const {
        constexpr std::int64_t batch = 256;
        shop::HttpClient client = instance.client();
        for (std::int64_t first = 0; first < products_; first += batch) {
            std::string target = "/products?ids=" + std::to_string(first);
            for (std::int64_t id = first + 1; id < std::min(first + batch, products_); ++id) {
                target += ',' + std::to_string(id);
            }
            if (const shop::Reply reply = client.get(target); reply.status != 200) {
                throw std::runtime_error{"the warm-up failed: " + reply.body};
            }
        }
    }

private:
    std::int64_t products_;
    support::RedisServer redis_;
    support::PostgresServer postgres_{{.durable = true, .arguments = {"--max_connections=1000"}}};
};

} // namespace bench
