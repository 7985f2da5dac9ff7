#pragma once

#include "inventory_service/http/event_loop.hpp"
#include "inventory_service/http/message.hpp"
#include "inventory_service/http/metrics.hpp"
#include "inventory_service/http/options.hpp"

#include <memory>
#include <span>
#include <string>

namespace shop::http {

/// Serves HTTP/1.1, dealing connections out to `loops` in turn. Its members are for one thread,
/// which runs none of them.
class Server {
public:
    /// Throws if it cannot listen.
    Server(std::span<EventLoop> loops, const Options& options, Metrics& metrics, Handler handler);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    [[nodiscard]] const std::string& url() const { return url_; }

    /// Stops listening, and returns once each accepted connection has had its current request
    /// answered, and is closed. The destructor does the same.
    void drain();

private:
    class Listener;
    std::unique_ptr<Listener> listener_;
    std::string url_;
};

} // namespace shop::http
