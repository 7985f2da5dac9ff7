#include "shared_router.hpp"

long borrower_get(Router& router, long key) {
    return router.get(key).value();
}
