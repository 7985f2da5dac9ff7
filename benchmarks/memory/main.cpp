#include "bare_map.hpp"
#include "capacity.hpp"
#include "hits.hpp"
#include "hyper_clock.hpp"
#include "writes.hpp"

#include "support/main.hpp"

int main(int argc, char** argv) {
    using namespace bench;
    return run_main(
        argc, argv,
        {{"memory_hits", [] { hits::compare<HyperClock>("memory_hits", "HyperClockCache"); }},
         {"memory_hits_bare",
          [] { hits::compare<BareMap>("memory_hits_bare", "concurrent_flat_map"); }},
         {"memory_writes", writes::compare_with_lru},
         {"memory_hit_rate", capacity::compare_hit_rates},
         {"memory_bytes", capacity::compare_bytes},
         {"memory_flat", writes::compare_footprints}});
}
