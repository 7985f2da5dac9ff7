#pragma once

#include <amqp.h>
#include <amqp_tcp_socket.h>
#include <sys/time.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rabbitmq {

struct Broker {
    std::string host = "localhost";
    int port = AMQP_PROTOCOL_PORT;
    std::string user = "guest";
    std::string password = "guest";
    std::string virtual_host = "/";
    /// The longest wait for an answer.
    std::chrono::seconds timeout{5};
};

struct Message {
    std::uint64_t tag;
    std::string body;
};

/// One connection with one channel, for one thread at a time. Its members throw
/// `std::runtime_error`, after which it is of no more use. Whatever it had received and not
/// acknowledged when it ends, the broker delivers again.
class Channel {
public:
    explicit Channel(const Broker& broker) : timeout_(to_timeval(broker.timeout)) {
        amqp_socket_t* const socket = state_ ? amqp_tcp_socket_new(state()) : nullptr;
        if (socket == nullptr) {
            throw std::bad_alloc{};
        }
        check(amqp_socket_open_noblock(socket, broker.host.c_str(), broker.port, &timeout_));
        check(amqp_set_handshake_timeout(state(), &timeout_));
        check(amqp_set_rpc_timeout(state(), &timeout_));
        check(amqp_login(state(), broker.virtual_host.c_str(), 0, AMQP_DEFAULT_FRAME_SIZE,
                         static_cast<int>(broker.timeout.count()), AMQP_SASL_METHOD_PLAIN,
                         broker.user.c_str(), broker.password.c_str()));
        amqp_channel_open(state(), id);
        check_reply();
        amqp_confirm_select(state(), id);
        check_reply();
    }
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;

    ~Channel() {
        if (!failed_) {
            amqp_connection_close(state(), AMQP_REPLY_SUCCESS);
        }
    }

    /// Makes sure of a durable queue, of the broker's default type.
    void declare(const std::string& queue) {
        amqp_queue_declare(state(), id, bytes(queue), 0, /*durable=*/1, 0, 0, amqp_empty_table);
        check_reply();
    }

    /// Returns once the broker has confirmed that it has stored every message.
    void publish(const std::string& queue, std::span<const std::string> bodies) {
        amqp_basic_properties_t properties{};
        properties._flags = AMQP_BASIC_DELIVERY_MODE_FLAG;
        properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
        std::set<std::uint64_t> unconfirmed;
        for (const std::string& body : bodies) {
            check(amqp_basic_publish(state(), id, amqp_empty_bytes, bytes(queue), /*mandatory=*/1,
                                     0, &properties, bytes(body)));
            unconfirmed.insert(++published_);
        }
        while (!unconfirmed.empty()) {
            amqp_frame_t frame{};
            amqp_maybe_release_buffers(state());
            check(amqp_simple_wait_frame_noblock(state(), &frame, &timeout_));
            if (frame.frame_type != AMQP_FRAME_METHOD ||
                frame.payload.method.id != AMQP_BASIC_ACK_METHOD) {
                fail("the broker did not take a message for queue " + queue);
            }
            const auto& ack = *static_cast<const amqp_basic_ack_t*>(frame.payload.method.decoded);
            unconfirmed.erase(ack.multiple != 0 ? unconfirmed.begin()
                                                : unconfirmed.lower_bound(ack.delivery_tag),
                              unconfirmed.upper_bound(ack.delivery_tag));
        }
    }

    /// The broker sends at most `window` of the queue's messages ahead of their acknowledgement.
    void consume(const std::string& queue, std::uint16_t window) {
        amqp_basic_qos(state(), id, 0, window, 0);
        check_reply();
        amqp_basic_consume(state(), id, bytes(queue), amqp_empty_bytes, 0, 0, 0, amqp_empty_table);
        check_reply();
    }

    std::optional<Message> next(std::chrono::milliseconds wait) {
        amqp_envelope_t envelope{};
        timeval patience = to_timeval(wait);
        amqp_maybe_release_buffers(state());
        const amqp_rpc_reply_t reply = amqp_consume_message(state(), &envelope, &patience, 0);
        if (reply.library_error == AMQP_STATUS_TIMEOUT) {
            return std::nullopt;
        }
        check(reply);
        const std::unique_ptr<amqp_envelope_t, Destroy> owner{&envelope};
        return Message{envelope.delivery_tag, text(envelope.message.body)};
    }

    void acknowledge(std::uint64_t tag) { check(amqp_basic_ack(state(), id, tag, /*multiple=*/0)); }

private:
    static constexpr amqp_channel_t id = 1;

    struct Destroy {
        void operator()(amqp_connection_state_t state) const { amqp_destroy_connection(state); }
        void operator()(amqp_envelope_t* envelope) const { amqp_destroy_envelope(envelope); }
    };

    static timeval to_timeval(std::chrono::milliseconds time) {
        return {time.count() / 1000, time.count() % 1000 * 1000};
    }

    static amqp_bytes_t bytes(std::string_view text) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the library only reads them.
        return {text.size(), const_cast<char*>(text.data())};
    }

    static std::string text(amqp_bytes_t bytes) {
        const auto* first = static_cast<const char*>(bytes.bytes);
        return {first, first + bytes.len};
    }

    [[nodiscard]] amqp_connection_state_t state() const { return state_.get(); }

    [[noreturn]] void fail(const std::string& cause) {
        failed_ = true;
        throw std::runtime_error{"RabbitMQ: " + cause};
    }

    void check(int status) {
        if (status != AMQP_STATUS_OK) {
            fail(amqp_error_string2(status));
        }
    }

    void check(const amqp_rpc_reply_t& reply) {
        if (reply.reply_type == AMQP_RESPONSE_NORMAL) {
            return;
        }
        if (reply.reply.id == AMQP_CHANNEL_CLOSE_METHOD) {
            fail(text(static_cast<const amqp_channel_close_t*>(reply.reply.decoded)->reply_text));
        }
        if (reply.reply.id == AMQP_CONNECTION_CLOSE_METHOD) {
            fail(
                text(static_cast<const amqp_connection_close_t*>(reply.reply.decoded)->reply_text));
        }
        fail(amqp_error_string2(reply.library_error));
    }

    void check_reply() { check(amqp_get_rpc_reply(state())); }

    std::unique_ptr<amqp_connection_state_t_, Destroy> state_{amqp_new_connection()};
    timeval timeout_;
    std::uint64_t published_ = 0;
    bool failed_ = false;
};

} // namespace rabbitmq
