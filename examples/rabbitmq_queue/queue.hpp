#pragma once

#include "rabbitmq_queue/channel.hpp"

#include <serial_router/codec.hpp>
#include <serial_router/retry_queue.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace rabbitmq {

/// A `serial_router::RetryQueue` on RabbitMQ, with one message for each key. Queues with the same
/// name share the deletes, so give one name to each shared cache.
///
/// A receiver holds a delayed delete, unacknowledged, until it is due. That needs no plugin, and no
/// dead-lettering from one queue to another, which the broker does not confirm by default.
template <serial_router::Encodable Key>
class Queue {
    using Millis = std::chrono::milliseconds;

public:
    /// Connects on first use, and again after any failure.
    Queue(Broker broker, const std::string& name)
        : broker_(std::move(broker)), prompt_(name), delayed_(name + ".delayed") {
        if (name.empty() || name.size() > 200) {
            throw std::invalid_argument{"a RabbitMQ queue's name must be 1 to 200 bytes"};
        }
    }

    void push(std::span<const Key> keys, Millis delay) {
        const Time due = ceil<Millis>(std::chrono::system_clock::now()) + std::min(delay, longest);
        std::vector<std::string> bodies(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            Codec::encode({Codec::version, due, keys[i]}, bodies[i]);
        }
        // An idle connection sends no heartbeats, so the broker may have closed it.
        for (bool reused = publisher_ != nullptr;; reused = false) {
            try {
                if (!publisher_) {
                    publisher_ = connect();
                }
                publisher_->publish(delay > Millis{0} ? delayed_ : prompt_, bodies);
                return;
            } catch (const std::exception&) {
                publisher_.reset();
                if (!reused) {
                    throw;
                }
            }
        }
    }

    /// The lag is that of this batch: the broker does not tell what other relays hold.
    serial_router::DeleteBatch<Key> receive(std::size_t most, Millis wait) {
        const Time deadline = now() + std::min(wait, longest);
        const auto patience = [&] {
            const Time until = held_.empty() ? deadline : std::min(deadline, held_.begin()->first);
            return std::max(until - now(), Millis{0});
        };
        on_consumer([&](Channel& channel) {
            do {
                while (const std::optional<Message> message = channel.next(patience())) {
                    hold(*message);
                }
            } while (patience() > Millis{0});
        });
        serial_router::DeleteBatch<Key> batch;
        const Time received = now();
        given_ = 0;
        for (const auto& [due, held] : held_) {
            if (given_ == most || due > received) {
                break;
            }
            ++given_;
            batch.lag = std::max(batch.lag, received - due);
            if (held.key) {
                batch.keys.push_back(*held.key);
            } else {
                batch.everything = true;
            }
        }
        return batch;
    }

    void acknowledge() {
        for (; given_ > 0; --given_) {
            on_consumer([&](Channel& channel) { channel.acknowledge(held_.begin()->second.tag); });
            held_.erase(held_.begin());
        }
    }

private:
    using Time = std::chrono::sys_time<Millis>;
    /// The codec's version, when the delete is due, and its key.
    using Delete = std::tuple<std::uint64_t, Time, Key>;
    using Codec = serial_router::Codec<Delete>;

    struct Held {
        std::uint64_t tag;
        std::optional<Key> key; ///< None if the message names it in a form that we cannot read.
    };

    /// For each of the two queues, so that delayed deletes hold up no others.
    static constexpr std::uint16_t window = 4096;
    static constexpr Millis longest = std::chrono::days{30};

    static Time now() { return floor<Millis>(std::chrono::system_clock::now()); }

    [[nodiscard]] std::unique_ptr<Channel> connect() const {
        auto channel = std::make_unique<Channel>(broker_);
        channel->declare(prompt_);
        channel->declare(delayed_);
        return channel;
    }

    void hold(const Message& message) {
        std::optional<Delete> decoded = Codec::decode(message.body);
        if (decoded && std::get<0>(*decoded) == Codec::version) {
            held_.emplace(std::get<1>(*decoded),
                          Held{message.tag, std::move(std::get<2>(*decoded))});
        } else {
            held_.emplace(now(), Held{message.tag, std::nullopt});
        }
    }

    template <class Work>
    void on_consumer(const Work& work) {
        try {
            if (!consumer_) {
                consumer_ = connect();
                consumer_->consume(prompt_, window);
                consumer_->consume(delayed_, window);
            }
            work(*consumer_);
        } catch (...) {
            consumer_.reset();
            held_.clear();
            given_ = 0;
            throw;
        }
    }

    Broker broker_;
    std::string prompt_;
    std::string delayed_;
    /// `push` has a thread of its own, and so a connection of its own.
    std::unique_ptr<Channel> publisher_;
    std::unique_ptr<Channel> consumer_;
    /// Received and not acknowledged, by when they are due. The first `given_` were the last batch.
    std::multimap<Time, Held> held_;
    std::size_t given_ = 0;
};

} // namespace rabbitmq
