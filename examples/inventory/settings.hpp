#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace inventory {

struct Settings {
    int clients = 32;
    int requests = 2'000;
    int products = 200;
    int purchase_percent = 5;
    int delay_us = 500;
};

struct Flag {
    std::string_view name;
    int Settings::* value;
    int least;
    int most;
    std::string_view meaning;
};

inline constexpr std::array flags{
    Flag{"--clients", &Settings::clients, 1, 256, "threads that send requests"},
    Flag{"--requests", &Settings::requests, 1, 1'000'000, "requests from each client"},
    Flag{"--products", &Settings::products, 1, 1'000'000, "rows in the table"},
    Flag{"--purchase-percent", &Settings::purchase_percent, 0, 100, "the rest are reads"},
    Flag{"--delay-us", &Settings::delay_us, 0, 10'000, "mean time added to each store query"},
};

inline std::string usage() {
    std::string text = "Options, with their defaults:\n";
    for (const Flag& flag : flags) {
        std::string form = std::string{flag.name} + '=' + std::to_string(Settings{}.*flag.value);
        form.resize(24, ' ');
        text += "  " + form + std::string{flag.meaning} + '\n';
    }
    return text;
}

/// Throws `std::invalid_argument` for anything but `--name=number` within its range.
inline Settings parse_settings(std::span<const std::string_view> arguments) {
    Settings settings;
    for (const std::string_view argument : arguments) {
        const std::string_view name = argument.substr(0, argument.find('='));
        const auto* const flag = std::find_if(flags.begin(), flags.end(),
                                              [name](const Flag& one) { return one.name == name; });
        if (flag == flags.end()) {
            throw std::invalid_argument{"unknown option " + std::string{name} + '\n' + usage()};
        }
        const std::string digits{argument.substr(std::min(name.size() + 1, argument.size()))};
        const char* const last = digits.data() + digits.size();
        int& value = settings.*flag->value;
        const auto [end, error] = std::from_chars(digits.data(), last, value);
        if (error != std::errc{} || end != last || value < flag->least || value > flag->most) {
            throw std::invalid_argument{std::string{name} + "= takes a number from " +
                                        std::to_string(flag->least) + " to " +
                                        std::to_string(flag->most)};
        }
    }
    return settings;
}

} // namespace inventory
