#pragma once

#include <serial_router/adapters/detail/sql/network.hpp>

#include <boost/asio/error.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/system/error_code.hpp>

#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <cstddef>

namespace serial_router::detail {

/// A socket whose blocking calls give up after a time, which Asio's own cannot.
class MysqlSocket : public boost::asio::generic::stream_protocol::socket {
    using Base = boost::asio::generic::stream_protocol::socket;
    using Code = boost::system::error_code;

public:
    explicit MysqlSocket(boost::asio::io_context& context) : Base(context) {}

    void set_patience(std::chrono::milliseconds patience) { patience_ = patience; }

    [[nodiscard]] Code connect_to(const endpoint_type& endpoint) {
        if (is_open()) {
            close();
        }
        Code code;
        if (open(endpoint.protocol(), code) || non_blocking(true, code) ||
            ::connect(native_handle(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) ==
                0) {
            return code;
        }
        int error = errno;
        if (error == EINPROGRESS || error == EINTR) {
            socklen_t size = sizeof error;
            if (!wait_for_socket(native_handle(), POLLOUT, patience_)) {
                return boost::asio::error::timed_out;
            }
            ::getsockopt(native_handle(), SOL_SOCKET, SO_ERROR, &error, &size);
        }
        return {error, boost::system::system_category()};
    }

    template <class Buffers>
    std::size_t read_some(const Buffers& buffers, Code& code) {
        return when_ready(POLLIN, code, [&] { return Base::read_some(buffers, code); });
    }

    template <class Buffers>
    std::size_t write_some(const Buffers& buffers, Code& code) {
        return when_ready(POLLOUT, code, [&] { return Base::write_some(buffers, code); });
    }

private:
    template <class Transfer>
    std::size_t when_ready(short event, Code& code, const Transfer& transfer) {
        for (;;) {
            const std::size_t size = transfer();
            if (code != boost::asio::error::would_block) {
                return size;
            }
            if (!wait_for_socket(native_handle(), event, patience_)) {
                code = boost::asio::error::timed_out;
                return 0;
            }
        }
    }

    std::chrono::milliseconds patience_ = endless_patience;
};

} // namespace serial_router::detail
