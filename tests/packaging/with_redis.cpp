// with_redis PROGRAM...: runs each program with REDIS_URL set to an empty Redis server.

#include "support/redis_server.hpp"

#include <cstdlib>
#include <exception>
#include <iostream>
#include <span>

int main(int argc, char** argv) try {
    if (argc < 2) {
        std::cerr << "usage: with_redis PROGRAM...\n";
        return EXIT_FAILURE;
    }
    const support::RedisServer redis;
    for (const char* const program : std::span(argv, static_cast<std::size_t>(argc)).subspan(1)) {
        redis.cli({"FLUSHALL"});
        std::cout << support::run({.program = program, .environment = {"REDIS_URL=" + redis.url()}})
                  << '\n';
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
