// How long this build's compiler takes over the files in samples/, with no cache or precompiled
// header.

#include "support/main.hpp"
#include "support/arguments.hpp"
#include "support/comparison.hpp"
#include "support/process.hpp"
#include "support/timing.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace {

double seconds_to_compile(const std::string& sample, const std::string& optimization) {
    const support::TempDir directory;
    const support::Command command{.program = COMPILER,
                                   .arguments = {"-std=c++20", optimization, "-c",
                                                 SAMPLES + sample + ".cpp", "-o",
                                                 directory.file("sample.o")},
                                   .environment = {"CPATH=" INCLUDE_PATH, "CCACHE_DISABLE=1"}};
    return bench::seconds_of([&] { support::run(command); });
}

/// Setting: `rounds`.
void compile_time(bench::Arguments arguments) {
    const auto rounds = arguments.take<std::size_t>("rounds", 1);
    arguments.require_all_taken();
    bench::Comparison table({.name = "compile_time",
                             .unit = "seconds",
                             .contenders = {"SerialRouter", "Asio and a coroutine"},
                             .better = bench::Better::lower,
                             .rounds = rounds});
    seconds_to_compile("asio_only", "-O0"); // Brings the compiler and Boost into memory.
    for (const std::string optimization : {"-O0", "-O2"}) {
        std::vector<double> asio_only;
        std::vector<double> makes;
        std::vector<double> calls;
        for (std::size_t round = 0; round < rounds; ++round) {
            makes.push_back(seconds_to_compile("makes_a_router", optimization));
            asio_only.push_back(seconds_to_compile("asio_only", optimization));
            calls.push_back(seconds_to_compile("calls_a_router", optimization));
        }
        table.add_case(optimization + ", makes a router and calls it",
                       {bench::median(makes), bench::median(asio_only)});
        table.add_case(optimization + ", calls one through a reference",
                       {bench::median(calls), bench::median(asio_only)});
    }
    table.finish();
}

} // namespace

int main(int argc, char** argv) {
    return bench::run_main(argc, argv, {{"compile_time", [&] { compile_time({argc, argv}); }}});
}
