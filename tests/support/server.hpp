#pragma once

#include "support/port.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace support {

/// A real server with a loopback port and a directory of its own, both of which it keeps across
/// restarts. It is ready for clients once its constructor, `start` or `restart` returns.
class Server {
public:
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    [[nodiscard]] std::uint16_t port() const noexcept { return port_.number(); }
    [[nodiscard]] const std::filesystem::path& directory() const noexcept {
        return directory_.path();
    }
    [[nodiscard]] std::string output() const { return process_->output(); }

    void start();
    /// An orderly shutdown, which does not wait for clients to leave.
    void stop() { process_->stop(signals_.stop); }
    /// Ends the server with no chance to save anything.
    void crash() { process_->stop(signals_.crash); }
    void restart() {
        stop();
        start();
    }

protected:
    struct Signals {
        int stop = SIGTERM;
        int crash = SIGKILL;
    };

    Server(std::string ready_message, Signals signals);
    ~Server();

    void launch(Command command, const std::vector<std::string>& more_arguments);
    [[nodiscard]] const Process& process() const { return *process_; }

private:
    std::string ready_message_;
    Signals signals_;
    Port port_;
    TempDir directory_;
    std::optional<Process> process_;
};

struct SqlServerOptions {
    /// Whether a commit waits for the disk. Tests do without; benchmarks of writes must not.
    bool durable = false;
    /// For the server's command line, where they override ours.
    std::vector<std::string> arguments = {};
};

/// A database server with an empty database and a user who may do anything, given the password.
class SqlServer : public Server {
public:
    static constexpr const char* user = "tester";
    static constexpr const char* database = "shop";

    [[nodiscard]] const std::string& password() const noexcept { return password_; }

    [[nodiscard]] std::string url() const { return url(port()); }
    /// The URL that reaches the server through another port, such as a `Proxy`'s.
    [[nodiscard]] std::string url(std::uint16_t through_port) const;

protected:
    SqlServer(std::string scheme, std::string ready_message, Signals signals);
    ~SqlServer() = default;

    /// Writes a file that the server can read, and gives its path.
    [[nodiscard]] std::string write_file(const std::string& name, const std::string& text) const;

private:
    std::string scheme_;
    std::string password_;
};

} // namespace support
