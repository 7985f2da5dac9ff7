#include <serial_router/serial_router.hpp>

#include <iostream>

namespace sr = serial_router;
using Table = std::vector<std::atomic<std::optional<int>>>;

struct Inventory { // A Store. Yours would talk to a database.
    using value_type = int;
    static constexpr bool thread_safe = true;
    std::optional<int> load(unsigned sku) { return rows.at(sku); }
    void save(unsigned sku, int stock) { rows.at(sku) = stock; }
    Table rows = Table(100);
};

struct Slots { // A Cache. This one has no expiry, so the router is given no `ttl`.
    static constexpr bool thread_safe = true;
    std::optional<sr::Entry<int>> get(unsigned sku) {
        const std::optional<int> stock = slots.at(sku);
        return stock ? std::optional{sr::Entry<int>{stock}} : std::nullopt;
    }
    void set(unsigned sku, const sr::Entry<int>& entry, auto) { slots.at(sku) = entry.value; }
    void erase(unsigned sku) { slots.at(sku) = std::nullopt; }
    Table slots = Table(100);
};

int main() {
    sr::SerialRouter<unsigned, Inventory, Slots> router{
        Inventory{}, Slots{}, {.ttl = std::chrono::milliseconds::max()}};
    for (const int stock : {10, 9}) {
        router.put(7, stock);
        std::cout << "In stock: " << router.get(7).value() << '\n';
    }
}
