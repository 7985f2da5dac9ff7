#include "shop.hpp"

int borrowed_stock(LocalRouter& router, long sku) {
    return router.get(sku).value_or(Product{}).stock;
}
