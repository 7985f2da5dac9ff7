// The inventory service on Redis and PostgreSQL: under wrk, or in a soak.

#include "support/main.hpp"
#include "http/baseline.hpp"
#include "http/site.hpp"
#include "http/soak.hpp"
#include "http/throughput.hpp"
#include "inventory_service/command_line.hpp"

#include <cstdint>
#include <span>
#include <string_view>

namespace {

void http_service(std::span<char*> arguments) {
    bench::Load load;
    std::int64_t products = 100'000;
    std::int64_t soak_seconds = 0;
    std::int64_t soak_rate = 1'000;
    shop::CommandLine line{"Measures the inventory service on Redis and PostgreSQL."};
    line.number("products", products, 2, 10'000'000, "rows in the table");
    line.number("connections", load.connections, 1, 900, "wrk's connections");
    line.number("write-percent", load.write_percent, 0, 100, "the rest are reads");
    line.flag("puts", load.puts, "writes are PUTs, and not purchases");
    line.number("seconds", load.seconds, 1, 600, "the length of a round");
    line.number("rounds", load.rounds, 1, 100, "rounds after the warm-up");
    line.text("threads", load.threads, "the baseline's thread counts");
    line.number("soak", soak_seconds, 0, 1'000'000, "instead, watch memory for this many seconds");
    line.number("rate", soak_rate, 10, 100'000, "the soak's requests a second");
    if (!line.parse(arguments)) {
        return;
    }
    const bench::Site site{products};
    if (soak_seconds > 0) {
        bench::soak(site, soak_seconds, soak_rate);
    } else {
        bench::compare_throughput(site, load);
    }
}

} // namespace

int main(int argc, char** argv) {
    const std::span all{argv, static_cast<std::size_t>(argc)};
    // The benchmark starts this program again as its baseline.
    if (argc > 1 && all[1] == std::string_view{"cache_aside"}) {
        return bench::run_cache_aside_service(argc - 1, argv + 1);
    }
    return bench::run_main(argc, argv, {{"http_service", [all] {
                                             http_service(all.subspan(all.size() > 1 ? 1 : 0));
                                         }}});
}
