#pragma once

#include "inventory_service/http/message.hpp"
#include "inventory_service/product.hpp"

#include <exception>

namespace shop {

/// Tells the client whether to mend its request (4xx), send it again (503), or first find out
/// whether it took effect (504).
http::Response explain_failure(const std::exception_ptr& failure);

http::Response not_found(const NoSuchProduct& error);

} // namespace shop
