#include "support/process.hpp"

#include "support/descriptor.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace support {
namespace {

constexpr unsigned nobody = 65534;
constexpr int cannot_execute = 127;
constexpr int killed_by_signal = 128;

bool is_root() {
    return ::geteuid() == 0;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& string : strings) {
        pointers.push_back(string.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// Gives the child's id, or a negated `errno`. The child dies with the calling *thread*.
pid_t spawn(const Command& command, const std::string& program, int input, int output) {
    // `env` applies the overrides, so that the child need not allocate between fork and exec.
    std::vector<std::string> words{"/usr/bin/env"};
    words.insert(words.end(), command.environment.begin(), command.environment.end());
    words.push_back(program);
    words.insert(words.end(), command.arguments.begin(), command.arguments.end());
    const std::vector<char*> arguments = c_strings(words);
    const bool drop_root = command.unprivileged && is_root();
    const pid_t parent = ::getpid();

    const pid_t child = ::fork();
    if (child < 0) {
        return -errno;
    }
    // Both sides do this, so that the group exists whichever goes on first.
    ::setpgid(child, child);
    if (child > 0) {
        return child;
    }
    const bool ready = ::dup2(input, STDIN_FILENO) >= 0 && ::dup2(output, STDOUT_FILENO) >= 0 &&
                       ::dup2(output, STDERR_FILENO) >= 0 &&
                       (!drop_root || (::chdir("/") == 0 && ::setgroups(0, nullptr) == 0 &&
                                       ::setgid(nobody) == 0 && ::setuid(nobody) == 0)) &&
                       // A change of user clears this, so it comes last.
                       ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent;
    if (ready) {
        // An inherited socket would keep a connection open after this process had closed it.
        ::closefrom(STDERR_FILENO + 1);
        ::execv(arguments.front(), arguments.data());
    }
    ::_exit(cannot_execute);
}

/// Leaves the child unreaped, so that its id cannot pass to another process.
siginfo_t wait_for(pid_t child, int changes) {
    siginfo_t info{};
    while (::waitid(P_PID, static_cast<id_t>(child), &info, changes | WNOWAIT) < 0 &&
           errno == EINTR) {
    }
    return info;
}

} // namespace

/// One run of the command. The parent is a thread of its own, so that the child does not die with
/// whichever thread happened to start it.
struct Process::Run {
    Run(const Command& command, const std::string& log) {
        const std::string program = find_program(command.program);
        const Descriptor input{checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open")};
        const Descriptor output{
            checked(::open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600),
                    "open")};
        parent = std::jthread{[&, this] {
            const pid_t child = spawn(command, program, input.get(), output.get());
            id = child;
            id.notify_one();
            if (child > 0) {
                wait_for(child, WEXITED);
            }
        }};
        id.wait(0);
        if (id < 0) {
            throw std::system_error{-id, std::generic_category(), "cannot start " + program};
        }
    }
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() {
        ::kill(-id, SIGKILL);
        parent.join();
        ::waitpid(id, nullptr, 0);
    }

    std::atomic<pid_t> id = 0;
    std::jthread parent;
};

Process::Process(Command command) : command_{std::move(command)} {
    start();
}

Process::~Process() = default;

void Process::start() {
    if (run_ && running()) {
        throw std::logic_error{command_.program + " is already running"};
    }
    run_ = std::make_unique<Run>(command_, directory_.file("output"));
}

void Process::signal(int number) const {
    ::kill(-run_->id, number);
}

void Process::freeze() const {
    signal(SIGSTOP);
    wait_for(run_->id, WSTOPPED | WEXITED);
}

int Process::stop(int number) {
    signal(number);
    resume();
    return wait();
}

int Process::wait() {
    const siginfo_t end = wait_for(run_->id, WEXITED);
    return end.si_code == CLD_EXITED ? end.si_status : killed_by_signal + end.si_status;
}

bool Process::running() const {
    return wait_for(run_->id, WEXITED | WNOHANG).si_pid == 0;
}

std::string Process::output() const {
    std::ostringstream text;
    text << std::ifstream{directory_.file("output")}.rdbuf();
    return text.str();
}

void Process::wait_for_output(std::string_view text) const {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
    for (;;) {
        const bool hopeless = !running() || std::chrono::steady_clock::now() > limit;
        const std::string printed = output();
        if (printed.find(text) != std::string::npos) {
            return;
        }
        if (hopeless) {
            throw std::runtime_error{command_.program + " never printed \"" + std::string{text} +
                                     "\". Its output:\n" + printed};
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
}

std::string run(Command command) {
    const std::string program = command.program;
    Process process{std::move(command)};
    const int code = process.wait();
    std::string output = process.output();
    if (code != 0) {
        throw std::runtime_error{program + " exited with " + std::to_string(code) + ":\n" + output};
    }
    if (output.ends_with('\n')) {
        output.pop_back();
    }
    return output;
}

std::filesystem::path find_program(const std::string& name,
                                   std::vector<std::filesystem::path> directories) {
    if (name.find('/') != std::string::npos) {
        directories = {std::filesystem::current_path()};
    } else {
        std::istringstream path{environment_variable("PATH", "")};
        for (std::string directory; std::getline(path, directory, ':');) {
            directories.emplace_back(directory);
        }
    }
    for (const std::filesystem::path& directory : directories) {
        if (::access((directory / name).c_str(), X_OK) == 0) {
            return directory / name;
        }
    }
    throw std::runtime_error{name + " is not installed"};
}

void give_to_unprivileged_user(const std::filesystem::path& path) {
    if (is_root()) {
        checked(::chown(path.c_str(), nobody, nobody), "chown");
    }
}

std::string environment_variable(const char* name, const char* fallback) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment.
    const char* const value = std::getenv(name);
    return value != nullptr ? value : fallback;
}

} // namespace support
