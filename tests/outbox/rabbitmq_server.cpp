#include "outbox/rabbitmq_server.hpp"

#include "support/eventually.hpp"

#include <fstream>
#include <stdexcept>
#include <string>

namespace outbox_test {

RabbitMqServer::RabbitMqServer() : Server{"Server startup complete", {}} {
    const std::string home = directory();
    const std::string mapper_port = std::to_string(mapper_port_.number());
    std::ofstream{home + "/rabbitmq.conf"} << "listeners.tcp.1 = 127.0.0.1:" << port() << '\n';
    support::give_to_unprivileged_user(home + "/rabbitmq.conf");
    support::give_to_unprivileged_user(home);

    // Erlang would start one that outlives the test.
    mapper_.emplace(support::Command{.program = "epmd",
                                     .arguments = {"-address", "127.0.0.1", "-port", mapper_port},
                                     .unprivileged = true});
    if (!support::eventually(
            [&] { return support::connect_to(mapper_port_.number()).has_value(); })) {
        throw std::runtime_error{"epmd did not start: " + mapper_->output()};
    }

    // Debian's program in PATH is a wrapper that runs the machine's own node.
    launch({.program = support::find_program("rabbitmq-server", {"/usr/lib/rabbitmq/bin"}),
            // Given its name here, the node skips a check that listens on every interface.
            .arguments = {"-sname", "test@localhost", "-start_epmd", "false", "-kernel",
                          "inet_dist_use_interface", "{127,0,0,1}", "-noinput",
                          // No idle thread spins.
                          "+S", "1:1", "+sbwt", "none", "+sbwtdcpu", "none", "+sbwtdio", "none"},
            .environment = {"HOME=" + home, "ERL_EPMD_ADDRESS=127.0.0.1",
                            "ERL_EPMD_PORT=" + mapper_port, "ERL_CRASH_DUMP_SECONDS=0",
                            "RABBITMQ_NODENAME=test@localhost",
                            "RABBITMQ_CONFIG_FILE=" + home + "/rabbitmq.conf",
                            "RABBITMQ_ADVANCED_CONFIG_FILE=" + home + "/advanced.config",
                            "RABBITMQ_CONF_ENV_FILE=" + home + "/rabbitmq-env.conf",
                            "RABBITMQ_ENABLED_PLUGINS_FILE=" + home + "/enabled_plugins",
                            "RABBITMQ_MNESIA_BASE=" + home + "/data", "RABBITMQ_LOG_BASE=" + home,
                            "RABBITMQ_LOGS=-",
                            // The script then becomes the server, which so dies with this process.
                            "RABBITMQ_ALLOW_INPUT=1"},
            .unprivileged = true},
           {});
}

} // namespace outbox_test
