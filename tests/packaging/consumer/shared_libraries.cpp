#include <cstdio>
#include <cstdlib>

const char* share_a_router();

int main() {
    if (const char* const problem = share_a_router()) {
        std::puts(problem);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
