#include "support/main.hpp"
#include "router/dispatch.hpp"
#include "router/scaling.hpp"

int main(int argc, char** argv) {
    using namespace router_bench;
    return bench::run_main(argc, argv, {{"queue_dispatch", queue_dispatch}, {"scaling", scaling}});
}
