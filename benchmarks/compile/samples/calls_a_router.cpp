#include "router.hpp"

int restock(Router& router) {
    router.put(7, 10);
    return router.get(7).value();
}
