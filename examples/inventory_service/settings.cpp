#include "inventory_service/settings.hpp"

#include "inventory_service/command_line.hpp"

#include <stdexcept>

namespace shop {

std::optional<Settings> parse_settings(std::span<char*> arguments) {
    Settings settings;
    http::Options& http = settings.http;
    bool no_outbox = false;
    constexpr int hour = 3'600'000;

    CommandLine line{"Serves a product inventory over HTTP."};
    line.text("address", http.address, "the IP address to listen on");
    line.number("port", http.port, 0, 65'535, "0 takes any free port");
    line.text("store", settings.store, "sqlite:PATH, postgresql://... or mysql://...",
              "INVENTORY_STORE");
    line.text("cache", settings.cache, "memory, or a Redis URL", "INVENTORY_CACHE");
    line.text("cache-name", settings.cache_name, "keeps these entries apart from others in Redis");
    line.flag("near-cache", settings.near_cache, "keep checked copies of Redis's entries");
    line.flag("no-outbox", no_outbox, "do not follow changes made outside this instance");
    line.number("outbox-poll-ms", settings.outbox_poll, 1, 500, "between looks for such changes");
    line.number("threads", settings.threads, 1, 1'024, "event loops that serve connections");
    line.number("workers", settings.workers, 1, 4'096, "database calls at a time");
    line.number("max-pending", settings.max_pending, 1, 10'000'000, "products being worked on");
    line.number("max-connections", http.max_connections, 1, 10'000'000, "clients at a time");
    line.number("hot-keys", settings.hot_keys, 0, 100, "hottest products to name in /metrics");
    line.number("timeout-ms", settings.timeout, 1, hour, "for the store and the cache to answer");
    line.number("client-timeout-ms", http.client_timeout, 1, hour,
                "for a client to send a request, or take a response");
    line.number("idle-timeout-ms", http.idle_timeout, 1, hour, "between a client's requests");
    if (!line.parse(arguments)) {
        return std::nullopt;
    }

    settings.outbox = !no_outbox;
    if (settings.cache != "memory" && !settings.cache.starts_with("redis")) {
        throw std::invalid_argument{"--cache must be memory or a Redis URL"};
    }
    if (settings.near_cache && settings.cache == "memory") {
        throw std::invalid_argument{"--near-cache needs a Redis URL as --cache"};
    }
    return settings;
}

} // namespace shop
