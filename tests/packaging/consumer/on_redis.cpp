#include "stock.hpp"

#include <serial_router/adapters/redis.hpp>

int main() {
    return sell_one(sr::RedisCache<long, int>{std::getenv("REDIS_URL"), "stock"});
}
