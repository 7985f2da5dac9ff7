#pragma once

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace bench {

inline double resident_bytes() {
    double total_pages = 0;
    double resident_pages = 0;
    std::ifstream{"/proc/self/statm"} >> total_pages >> resident_pages;
    return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// What is allocated now, with the allocator's own overhead for each block.
inline double heap_bytes() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

} // namespace bench
