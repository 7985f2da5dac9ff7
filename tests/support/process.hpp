#pragma once

#include "support/temp_dir.hpp"

#include <csignal>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace support {

struct Command {
    /// A path, or a name to look up in `PATH`.
    std::string program;
    std::vector<std::string> arguments = {};
    /// `NAME=value` pairs, which override those of this process.
    std::vector<std::string> environment = {};
    /// Runs as `nobody` if this process is root. See `give_to_unprivileged_user`.
    bool unprivileged = false;
};

/// A child process, which can be started again after it has ended. It is killed when this object or
/// this process dies. Its standard output and error are kept. Use it from one thread at a time.
class Process {
public:
    /// Starts the command, or throws.
    explicit Process(Command command);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    /// Runs the command again. The last run must have ended.
    void start();

    /// Signals the process and the children in its group.
    void signal(int number) const;

    /// Returns once the process no longer runs, as if its machine had paused.
    void freeze() const;
    void resume() const { signal(SIGCONT); }

    /// Sends the signal, also to a frozen process, and waits.
    int stop(int number = SIGTERM);

    /// Waits for the end, and gives the exit code, or 128 plus the number of the fatal signal.
    int wait();

    [[nodiscard]] bool running() const;

    /// What the current or last run has printed.
    [[nodiscard]] std::string output() const;

    /// Throws, quoting the output, if the process ends or two minutes pass before it prints `text`.
    void wait_for_output(std::string_view text) const;

private:
    struct Run;

    Command command_;
    TempDir directory_;
    std::unique_ptr<Run> run_;
};

/// Runs a command to its end and gives its output, without the last newline. Throws if it fails.
std::string run(Command command);

/// Looks in `directories`, then in `PATH`. Throws if the program is not installed.
std::filesystem::path find_program(const std::string& name,
                                   std::vector<std::filesystem::path> directories = {});

/// Makes a file or directory belong to the user that unprivileged commands run as.
void give_to_unprivileged_user(const std::filesystem::path& path);

/// The value of an environment variable, or `fallback` if it is not set.
std::string environment_variable(const char* name, const char* fallback);

} // namespace support
