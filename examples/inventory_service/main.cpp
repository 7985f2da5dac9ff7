// A product inventory over HTTP. docs/service.md describes it.

#include "inventory_service/service.hpp"

int main(int argc, char** argv) {
    return shop::run_service(argc, argv, [](const auto& executor, const shop::Settings& settings) {
        return settings.cache == "memory" ? shop::open_on_memory(executor, settings)
                                          : shop::open_on_redis(executor, settings);
    });
}
