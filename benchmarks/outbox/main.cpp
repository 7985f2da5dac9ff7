#include "support/main.hpp"

#include "outbox/backlog.hpp"
#include "outbox/latency.hpp"
#include "outbox/write.hpp"

int main(int argc, char** argv) {
    // The backlog goes first, because a process's peak memory never falls.
    return bench::run_main(argc, argv,
                           {{"outbox_backlog", outbox_bench::outbox_backlog},
                            {"outbox_latency", outbox_bench::outbox_latency},
                            {"outbox_write", outbox_bench::outbox_write}});
}
