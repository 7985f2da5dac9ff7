// with_redis PROGRAM: runs the program with REDIS_URL set to a new Redis server.

#include "support/redis_server.hpp"

#include <cstdlib>
#include <exception>
#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: with_redis PROGRAM\n";
        return EXIT_FAILURE;
    }
    const support::RedisServer redis;
    std::cout << support::run({.program = argv[1], .environment = {"REDIS_URL=" + redis.url()}})
              << '\n';
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
