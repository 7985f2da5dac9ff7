// With clang: build the target decoder_fuzzer, and run it with -malloc_limit_mb=16.

#include "decoder_check.hpp"

#include <cstddef>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    if (samples::check_decoders({data, size}).misread > 0) {
        std::abort();
    }
    return 0;
}
