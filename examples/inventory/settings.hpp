#pragma once

#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <optional>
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
    const char* name;
    int Settings::* value;
    int least;
    int most;
    std::string_view meaning;
};

inline constexpr std::array flags{
    Flag{"clients", &Settings::clients, 1, 256, "threads that send requests"},
    Flag{"requests", &Settings::requests, 1, 1'000'000, "requests from each client"},
    Flag{"products", &Settings::products, 1, 1'000'000, "rows in the table"},
    Flag{"purchase-percent", &Settings::purchase_percent, 0, 100, "the rest are reads"},
    Flag{"delay-us", &Settings::delay_us, 0, 10'000, "mean time added to each store query"},
};

inline std::string usage() {
    std::string text = "Options, with their defaults:\n";
    for (const Flag& flag : flags) {
        std::string form =
            std::string{"--"} + flag.name + '=' + std::to_string(Settings{}.*flag.value);
        form.resize(24, ' ');
        text += "  " + form + std::string{flag.meaning} + '\n';
    }
    return text;
}

inline int parse_value(const Flag& flag, const std::string& text) {
    int value = 0;
    const char* const last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc{} || end != last || value < flag.least || value > flag.most) {
        throw std::invalid_argument{std::string{"--"} + flag.name + " takes a number from " +
                                    std::to_string(flag.least) + " to " +
                                    std::to_string(flag.most)};
    }
    return value;
}

/// Empty for `--help`. Throws `std::invalid_argument` for a bad argument.
inline std::optional<Settings> parse_settings(int argc, char** argv) {
    std::array<option, flags.size() + 2> options{}; // The last stays empty.
    std::ranges::transform(flags, options.begin(), [](const Flag& flag) {
        return option{flag.name, required_argument, nullptr, 'f'};
    });
    options[flags.size()] = {"help", no_argument, nullptr, 'h'};

    Settings settings;
    for (int index = 0;;) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
        const int found = getopt_long(argc, argv, "-h", options.data(), &index);
        if (found == -1) {
            return settings;
        }
        if (found == 'h') {
            return std::nullopt;
        }
        if (found != 'f') {
            throw std::invalid_argument{std::string{"cannot use "} + argv[optind - 1] + '\n' +
                                        usage()};
        }
        const Flag& flag = flags.at(static_cast<std::size_t>(index));
        settings.*flag.value = parse_value(flag, optarg);
    }
}

} // namespace inventory
