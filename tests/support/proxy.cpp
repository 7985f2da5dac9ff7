#include "support/proxy.hpp"

#include "support/descriptor.hpp"
#include "support/port.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace support {
namespace {

using Clock = std::chrono::steady_clock;

/// Indexes of the two directions. Each reads from the socket of its own index.
constexpr std::size_t requests = 0;
constexpr std::size_t replies = 1;
constexpr std::array directions{requests, replies};

constexpr std::size_t chunk_size = 65'536;
constexpr std::size_t most_held_bytes = 64 * chunk_size;

bool includes(Traffic traffic, std::size_t direction) {
    return traffic == Traffic::both || (traffic == Traffic::replies) == (direction == replies);
}

struct Faults {
    bool cut = false;
    std::array<bool, 2> silent{};
    std::array<Clock::duration, 2> delay{};
    std::optional<std::string> silence_replies_at;
};

/// One without bytes is the end of its stream.
struct Chunk {
    Clock::time_point received;
    std::string bytes;
};

struct Stream {
    std::deque<Chunk> held;
    std::size_t held_bytes = 0;
    bool source_ended = false;
    bool finished = false;
};

struct Link {
    std::array<Descriptor, 2> sockets;
    std::array<Stream, 2> streams = {};
};

} // namespace

/// One thread moves all bytes. It never blocks while it holds the mutex.
class Proxy::Relay {
public:
    explicit Relay(std::uint16_t server_port) : server_port_{server_port} {
        checked(::listen(port_.socket(), SOMAXCONN), "listen");
        thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    }

    [[nodiscard]] std::uint16_t port() const { return port_.number(); }

    template <class Change>
    void change_faults(Change change) {
        const std::scoped_lock lock{mutex_};
        change(faults_);
        if (faults_.cut) {
            std::for_each(links_.begin(), links_.end(), sever);
        }
        wake();
    }

    [[nodiscard]] std::size_t held_bytes(Traffic traffic) const {
        const std::scoped_lock lock{mutex_};
        std::size_t total = 0;
        for (const Link& link : links_) {
            for (const std::size_t direction : directions) {
                total += includes(traffic, direction) ? link.streams[direction].held_bytes : 0;
            }
        }
        return total;
    }

    [[nodiscard]] std::size_t connections() const {
        const std::scoped_lock lock{mutex_};
        return connections_;
    }

private:
    struct Waits {
        std::vector<pollfd> descriptors;
        std::optional<Clock::time_point> until;
    };

    void wake() const { ::eventfd_write(wake_.get(), 1); }

    void run(const std::stop_token& stop) {
        const std::stop_callback wake_to_stop{stop, [this] { wake(); }};
        while (!stop.stop_requested()) {
            Waits waits = move_bytes();
            const std::size_t listener = waits.descriptors.size();
            waits.descriptors.push_back({port_.socket(), POLLIN, 0});
            waits.descriptors.push_back({wake_.get(), POLLIN, 0});
            ::poll(waits.descriptors.data(), waits.descriptors.size(), timeout(waits.until));
            eventfd_t ignored = 0;
            ::eventfd_read(wake_.get(), &ignored);
            if (waits.descriptors[listener].revents != 0) {
                accept();
            }
        }
    }

    static int timeout(std::optional<Clock::time_point> until) {
        if (!until) {
            return -1;
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(*until - Clock::now());
        return std::max(0, static_cast<int>(left.count()));
    }

    void accept() {
        Descriptor client{::accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC)};
        if (const std::scoped_lock lock{mutex_}; client.get() < 0 || faults_.cut) {
            return;
        }
        std::optional<Descriptor> server = connect_to(server_port_);
        const std::scoped_lock lock{mutex_};
        if (!server || faults_.cut) {
            return;
        }
        links_.push_back({{std::move(client), std::move(*server)}});
        ++connections_;
        for (const Descriptor& socket : links_.back().sockets) {
            const int on = 1;
            ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        }
    }

    Waits move_bytes() {
        const std::scoped_lock lock{mutex_};
        Waits waits;
        for (Link& link : links_) {
            for (const std::size_t direction : directions) {
                receive(link, direction);
                deliver(link, direction, waits);
            }
        }
        links_.remove_if([](const Link& link) {
            return link.streams[requests].finished && link.streams[replies].finished;
        });
        for (const Link& link : links_) {
            for (const std::size_t direction : directions) {
                if (has_room(link.streams[direction])) {
                    waits.descriptors.push_back({link.sockets[direction].get(), POLLIN, 0});
                }
            }
        }
        return waits;
    }

    static bool has_room(const Stream& stream) {
        return !stream.source_ended && stream.held_bytes < most_held_bytes;
    }

    void receive(Link& link, std::size_t direction) {
        Stream& stream = link.streams[direction];
        if (!has_room(stream)) {
            return;
        }
        const ssize_t size =
            ::recv(link.sockets[direction].get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) {
            return;
        }
        std::string bytes{buffer_.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
        if (direction == requests && faults_.silence_replies_at &&
            bytes.find(*faults_.silence_replies_at) != std::string::npos) {
            faults_.silent[replies] = true;
        }
        stream.source_ended = bytes.empty();
        stream.held_bytes += bytes.size();
        stream.held.push_back({Clock::now(), std::move(bytes)});
    }

    void deliver(Link& link, std::size_t direction, Waits& waits) const {
        Stream& stream = link.streams[direction];
        const int socket = link.sockets[1 - direction].get();
        while (!stream.held.empty() && !faults_.silent[direction]) {
            auto& [received, bytes] = stream.held.front();
            if (const auto due = received + faults_.delay[direction]; due > Clock::now()) {
                waits.until = std::min(due, waits.until.value_or(due));
                return;
            }
            const ssize_t sent =
                ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
            if (sent < 0 && errno == EAGAIN) {
                waits.descriptors.push_back({socket, POLLOUT, 0});
                return;
            }
            if (sent <= 0) {
                finish(link, direction);
                return;
            }
            bytes.erase(0, static_cast<std::size_t>(sent));
            stream.held_bytes -= static_cast<std::size_t>(sent);
            if (bytes.empty()) {
                stream.held.pop_front();
            }
        }
    }

    static void finish(Link& link, std::size_t direction) {
        ::shutdown(link.sockets[1 - direction].get(), SHUT_WR);
        link.streams[direction] = {.held = {}, .source_ended = true, .finished = true};
    }

    static void sever(Link& link) {
        for (const std::size_t direction : directions) {
            finish(link, direction);
        }
    }

    std::uint16_t server_port_;
    Port port_;
    Descriptor wake_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
    std::array<char, chunk_size> buffer_{};

    mutable std::mutex mutex_;
    Faults faults_;
    std::list<Link> links_;
    std::size_t connections_ = 0;

    std::jthread thread_;
};

Proxy::Proxy(std::uint16_t server_port) : relay_{std::make_unique<Relay>(server_port)} {}

Proxy::~Proxy() = default;

std::uint16_t Proxy::port() const {
    return relay_->port();
}

void Proxy::cut() {
    relay_->change_faults([](Faults& faults) { faults.cut = true; });
}

void Proxy::silence(Traffic traffic) {
    relay_->change_faults([traffic](Faults& faults) {
        for (const std::size_t direction : directions) {
            faults.silent[direction] = faults.silent[direction] || includes(traffic, direction);
        }
    });
}

void Proxy::silence_replies_at(std::string text) {
    relay_->change_faults([&text](Faults& faults) { faults.silence_replies_at = std::move(text); });
}

void Proxy::delay(std::chrono::milliseconds time, Traffic traffic) {
    relay_->change_faults([time, traffic](Faults& faults) {
        for (const std::size_t direction : directions) {
            if (includes(traffic, direction)) {
                faults.delay[direction] = time;
            }
        }
    });
}

void Proxy::heal() {
    relay_->change_faults([](Faults& faults) { faults = {}; });
}

std::size_t Proxy::held_bytes(Traffic traffic) const {
    return relay_->held_bytes(traffic);
}

std::size_t Proxy::connections() const {
    return relay_->connections();
}

} // namespace support
