#include "stock.hpp"

int main() {
    return sell_one(sr::MemoryCache<long, int>{});
}
