#pragma once

#include <serial_router/adapters/detail/redis/byte_list.hpp>
#include <serial_router/adapters/detail/redis/entry_format.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>

#include <boost/redis/request.hpp>
#include <boost/redis/resp3/node.hpp>
#include <boost/redis/resp3/type.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

class Attachment;

/// Commands that are sent together, once, and their replies. The link has it to itself from when
/// it is sent; the caller gets it back only if it succeeds.
struct Call {
    boost::redis::request request;
    std::optional<std::size_t> expected_size = 0; ///< Of `reply`. Unset: any but zero.
    bool needs_epoch = false;
    std::shared_ptr<Attachment> caller;
    Clock::time_point started;
    Clock::time_point deadline; ///< Once set, it holds for every step of an operation.

    ByteList reply;    ///< The strings, numbers and nulls of all replies, in order.
    std::string error; ///< The first error among them.
    Epoch epoch{};     ///< The epoch in which the reply was read, if `needs_epoch`.

    Clock::time_point sent;
    bool asks_epoch = false; ///< The last command is an INFO that the link added.
    bool timed_out = false;
    std::size_t replies_noticed = 0; ///< By the link's watchdog.

    /// Accepts any reply: Boost.Redis drops the connection when an adapter refuses one.
    void receive(const boost::redis::resp3::node_view& node) {
        using boost::redis::resp3::type;
        if (node.data_type == type::null) {
            reply.push_null();
        } else if (node.data_type == type::simple_error || node.data_type == type::blob_error) {
            if (error.empty()) {
                // An unknown command is quoted with its arguments: keys, values or a password.
                error = node.value.substr(0, node.value.find(", with args"));
                error = error.empty() ? "an empty error" : error;
            }
        } else if (!boost::redis::resp3::is_aggregate(node.data_type)) {
            reply.push(node.value);
        }
    }

    [[nodiscard]] bool has_expected_size() const {
        return expected_size ? reply.size() == *expected_size : reply.size() > 0;
    }

    [[nodiscard]] std::string_view last_reply() const {
        return reply.size() == 0 ? std::string_view() : reply[reply.size() - 1];
    }
};

using CallPtr = std::shared_ptr<Call>;

} // namespace serial_router::detail::redis
