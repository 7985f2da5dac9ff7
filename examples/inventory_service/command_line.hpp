#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace shop {

/// Boost.ProgramOptions, with ranges, and with errors that quote no text that might be a password.
/// Each option fills a variable, whose present value is the default.
class CommandLine {
public:
    explicit CommandLine(const std::string& purpose);
    CommandLine(const CommandLine&) = delete;
    CommandLine& operator=(const CommandLine&) = delete;
    ~CommandLine();

    void flag(const char* name, bool& value, const char* meaning);

    /// If the option is not given, the environment's `variable` stands in for it.
    void text(const char* name, std::string& value, const char* meaning,
              const char* variable = nullptr);

    template <std::integral Number>
    void number(const char* name, Number& value, int least, int most, const char* meaning) {
        add_number(name, static_cast<int>(value), least, most, meaning,
                   [&value](int given) { value = static_cast<Number>(given); });
    }

    void number(const char* name, std::chrono::milliseconds& value, int least, int most,
                const char* meaning) {
        add_number(name, static_cast<int>(value.count()), least, most, meaning,
                   [&value](int given) { value = std::chrono::milliseconds{given}; });
    }

    /// The first argument is the program's name. Gives false once it has printed the help.
    [[nodiscard]] bool parse(std::span<char*> arguments);

private:
    void add_number(const char* name, int preset, int least, int most, const char* meaning,
                    std::function<void(int)> set);

    struct Options;
    std::unique_ptr<Options> options_;
};

} // namespace shop
