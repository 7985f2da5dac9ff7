#include "inventory_service/command_line.hpp"

#include <boost/program_options.hpp>

#include <iostream>
#include <map>
#include <stdexcept>
#include <utility>

namespace shop {

namespace po = boost::program_options;

struct CommandLine::Options {
    explicit Options(const std::string& purpose) : known{purpose + "\n\nOptions", 100} {}

    po::options_description known;
    std::map<std::string, std::string> names_by_variable;
};

CommandLine::CommandLine(const std::string& purpose)
    : options_{std::make_unique<Options>(purpose)} {
    options_->known.add_options()("help", "print this");
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const char* name, bool& value, const char* meaning) {
    options_->known.add_options()(name, po::bool_switch(&value), meaning);
}

void CommandLine::text(const char* name, std::string& value, const char* meaning,
                       const char* variable) {
    std::string help = meaning;
    if (variable != nullptr) {
        options_->names_by_variable[variable] = name;
        help.append("; also $").append(variable);
    }
    options_->known.add_options()(name, po::value(&value)->default_value(value), help.c_str());
}

void CommandLine::add_number(const char* name, int preset, int least, int most, const char* meaning,
                             std::function<void(int)> set) {
    const auto check = [=, set = std::move(set)](int given) {
        if (given < least || given > most) {
            throw std::invalid_argument{std::string{"--"} + name + " takes a number from " +
                                        std::to_string(least) + " to " + std::to_string(most)};
        }
        set(given);
    };
    options_->known.add_options()(name, po::value<int>()->default_value(preset)->notifier(check),
                                  meaning);
}

bool CommandLine::parse(std::span<char*> arguments) try {
    const po::positional_options_description none;
    const auto name_of = [this](const std::string& variable) {
        const auto found = options_->names_by_variable.find(variable);
        return found != options_->names_by_variable.end() ? found->second : std::string{};
    };
    po::variables_map given;
    po::store(
        po::command_line_parser{static_cast<int>(arguments.size()), arguments.data()}
            .options(options_->known)
            .positional(none)
            .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
            .run(),
        given);
    po::store(po::parse_environment(options_->known, name_of), given);
    if (given.contains("help")) {
        std::cout << options_->known;
        return false;
    }
    po::notify(given);
    return true;
} catch (const po::invalid_option_value& error) {
    // Its own message quotes the value, which may be the next argument, with a password in it.
    throw std::invalid_argument{error.get_option_name() + " takes a number"};
} catch (const po::unknown_option& error) {
    const std::string option = error.get_option_name();
    throw std::invalid_argument{"unknown option " + option.substr(0, option.find('=')) +
                                "; see --help"};
}

} // namespace shop
