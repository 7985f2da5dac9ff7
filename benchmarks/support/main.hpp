#pragma once

#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iostream>
#include <span>
#include <string_view>

namespace bench {

struct Benchmark {
    std::string_view name;
    std::function<void()> run;
};

/// The body of a benchmark program's `main`: runs the benchmark that `argv[1]` names, or all.
inline int run_main(int argc, char** argv, std::initializer_list<Benchmark> benchmarks) {
    const std::span arguments{argv, static_cast<std::size_t>(argc)};
    bool found = false;
    for (const Benchmark& benchmark : benchmarks) {
        if (arguments.size() > 1 && benchmark.name != arguments[1]) {
            continue;
        }
        found = true;
        try {
            benchmark.run();
        } catch (const std::exception& error) {
            std::cerr << benchmark.name << " failed: " << error.what() << '\n';
            return EXIT_FAILURE;
        }
    }
    if (!found) {
        std::cerr << "There is no benchmark named " << arguments[1] << ". Choose from:\n";
        for (const Benchmark& benchmark : benchmarks) {
            std::cerr << "  " << benchmark.name << '\n';
        }
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

} // namespace bench
