#include "support/port.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace support {
namespace {

Descriptor tcp_socket() {
    return Descriptor{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
}

sockaddr_in loopback(std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
}

std::uint16_t bind_to_free_port(int socket) {
    const int on = 1;
    checked(::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    checked(::bind(socket, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return ntohs(address.sin_port);
}

} // namespace

Port::Port() : socket_{tcp_socket()}, number_{bind_to_free_port(socket_.get())} {}

std::optional<Descriptor> connect_to(std::uint16_t port) {
    Descriptor socket = tcp_socket();
    sockaddr_in address = loopback(port);
    if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) < 0) {
        return std::nullopt;
    }
    return socket;
}

} // namespace support
