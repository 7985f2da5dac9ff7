#include <cstdio>
#include <cstdlib>
#include <exception>

void run_shop();

int main() try {
    run_shop();
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::puts(error.what());
    return EXIT_FAILURE;
}
