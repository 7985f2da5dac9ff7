#pragma once

#include "inventory_service/inventory.hpp"

#include <memory>

namespace shop {

using OpenInventory = std::unique_ptr<Inventory> (*)(const asio::any_io_executor&, const Settings&);

/// Serves until SIGTERM or SIGINT, then drains. Gives the process's exit code.
int run_service(int argc, char** argv, OpenInventory open_inventory);

} // namespace shop
