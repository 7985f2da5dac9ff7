#pragma once

#include "inventory_service/http/options.hpp"

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace shop {

/// `--help` explains each.
struct Settings {
    http::Options http;
    std::size_t threads = 1;
    std::string store = "sqlite:inventory.db";
    std::string cache = "memory";
    std::string cache_name = "products";
    bool near_cache = false;
    bool outbox = true;
    std::chrono::milliseconds outbox_poll{100};
    std::size_t workers = 10;
    std::size_t max_pending = 4'096;
    std::size_t hot_keys = 10;
    std::chrono::milliseconds timeout{5'000};
};

/// Takes `main`'s arguments. Gives nothing once it has printed the help, and throws for a mistake.
std::optional<Settings> parse_settings(std::span<char*> arguments);

} // namespace shop
