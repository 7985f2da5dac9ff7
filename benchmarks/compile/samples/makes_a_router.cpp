#include "router.hpp"

int main() {
    Router router{Inventory{}, Cache{}};
    router.put(7, 10);
    return router.get(7).value();
}
