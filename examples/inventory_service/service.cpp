#include "inventory_service/service.hpp"

#include "inventory_service/api.hpp"
#include "inventory_service/http/event_loop.hpp"
#include "inventory_service/http/server.hpp"

#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <vector>

namespace shop {
namespace {

void serve(const Settings& settings, OpenInventory open_inventory) {
    std::vector<http::EventLoop> loops(settings.threads);
    // With the router on a loop that serves clients, a Redis hit changes no thread.
    const std::unique_ptr<Inventory> inventory = open_inventory(loops[0].executor(), settings);

    asio::io_context main_thread;
    asio::signal_set stop_signals{main_thread, SIGTERM, SIGINT};
    stop_signals.async_wait([](boost::system::error_code, int) {});

    http::Metrics metrics;
    const Api api{*inventory, metrics};
    http::Server server{loops, settings.http, metrics,
                        [&api](http::Request request) { return api.answer(request); }};
    std::cout << "Listening on " << server.url() << '\n' << std::flush;
    main_thread.run();

    std::cout << "Draining\n" << std::flush;
    server.drain();
    inventory->close();
    std::cout << "Stopped\n" << std::flush;
}

} // namespace

int run_service(int argc, char** argv, OpenInventory open_inventory) try {
    std::signal(SIGPIPE, SIG_IGN); // A log reader that goes away must not end the service.
    if (const auto settings = parse_settings({argv, static_cast<std::size_t>(argc)})) {
        serve(*settings, open_inventory);
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << "inventory_service: " << error.what() << '\n';
    return EXIT_FAILURE;
}

} // namespace shop
