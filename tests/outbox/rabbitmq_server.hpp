#pragma once

#include "support/server.hpp"

#include <optional>

namespace outbox_test {

/// RabbitMQ with no plugins and the user `guest`. It reads none of the machine's configuration, and
/// has an Erlang port mapper of its own.
class RabbitMqServer : public support::Server {
public:
    RabbitMqServer();

private:
    support::Port mapper_port_;
    std::optional<support::Process> mapper_;
};

} // namespace outbox_test
