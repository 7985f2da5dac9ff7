#include "fixtures.hpp"

#include <serial_router/router.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <new>
#include <string>

namespace memory_test {

// The linker sends this program's calls of `operator new` here: see CMakeLists.txt.
void* counted_new(std::size_t size) asm("__wrap__Znwm");
void* real_new(std::size_t size) asm("__real__Znwm");
void* counted_new_array(std::size_t size) asm("__wrap__Znam");
void* real_new_array(std::size_t size) asm("__real__Znam");
void* counted_new(std::size_t size, std::align_val_t alignment) asm("__wrap__ZnwmSt11align_val_t");
void* real_new(std::size_t size, std::align_val_t alignment) asm("__real__ZnwmSt11align_val_t");
void* counted_new(std::size_t size, std::align_val_t alignment,
                  const std::nothrow_t& tag) asm("__wrap__ZnwmSt11align_val_tRKSt9nothrow_t");
void* real_new(std::size_t size, std::align_val_t alignment,
               const std::nothrow_t& tag) asm("__real__ZnwmSt11align_val_tRKSt9nothrow_t");

namespace {

thread_local std::size_t allocated_bytes = 0;
thread_local bool memory_is_short = false;

template <class Work>
std::size_t bytes_allocated_by(Work work) {
    const std::size_t before = allocated_bytes;
    work();
    return allocated_bytes - before;
}

} // namespace

void* counted_new(std::size_t size) {
    if (memory_is_short) {
        throw std::bad_alloc{};
    }
    allocated_bytes += size;
    return real_new(size);
}

void* counted_new_array(std::size_t size) {
    allocated_bytes += size;
    return real_new_array(size);
}

void* counted_new(std::size_t size, std::align_val_t alignment) {
    allocated_bytes += size;
    return real_new(size, alignment);
}

void* counted_new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& tag) {
    allocated_bytes += size;
    return memory_is_short ? nullptr : real_new(size, alignment, tag);
}

namespace {

TEST_CASE("An empty MemoryCache is small, whatever its bound") {
    const std::size_t bytes = bytes_allocated_by([] { const Numbers cache{1'000'000'000}; });
    CHECK(bytes > 0);
    CHECK(bytes < 4'096);
}

TEST_CASE("A hit on a trivially copyable value allocates nothing") {
    Numbers cache;
    fill(cache, 0, 1'000);
    REQUIRE(cache.get(0)); // A thread's first read may allocate its pin.

    std::int64_t hits = 0;
    CHECK(bytes_allocated_by([&] { hits = count_cached(cache, 0, 1'000); }) == 0);
    CHECK(hits == 1'000);
}

TEST_CASE("At its bound MemoryCache allocates nothing more, however many keys pass through") {
    Numbers cache{1'000};
    CHECK(bytes_allocated_by([&] { fill(cache, 0, 1'000); }) > 0);
    CHECK(bytes_allocated_by([&] { fill(cache, 1'000, 100'000); }) == 0);
}

TEST_CASE("A string of the usual length is stored with no allocation") {
    sr::MemoryCache<std::string, std::string> cache{200};
    const sr::Entry<std::string> usual{std::string(100, 'x')};
    for (int key = 0; key < 200; ++key) {
        cache.set(std::to_string(key), usual, never);
    }
    const sr::Entry<std::string> longer{std::string(200, 'x')};
    CHECK(bytes_allocated_by([&] { cache.set("a", usual, never); }) == 0);
    CHECK(bytes_allocated_by([&] { cache.set("b", longer, never); }) == 200);
}

TEST_CASE("With no memory to be had MemoryCache still reads, and a set fails cleanly") {
    Numbers cache;
    fill(cache, 0, 10);

    memory_is_short = true;
    std::int64_t key = 10;
    try {
        for (; key < 1'000; ++key) {
            cache.set(key, {key}, never);
        }
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): `key` shows it
    }
    const std::int64_t hits = count_cached(cache, 0, 1'000);
    memory_is_short = false;

    CHECK(key < 1'000);
    CHECK(hits == key);
    fill(cache, key, 1'000);
    CHECK(count_cached(cache, 0, 1'000) == 1'000);
}

} // namespace
TEST_CASE("a hit through a router allocates nothing") {
    struct Squares {
        using value_type = long;
        static std::optional<long> load(long key) { return key * key; }
    };
    using Cache = serial_router::MemoryCache<long, long>;
    serial_router::SerialRouter<long, Squares, Cache> router{
        serial_router::per_worker([] { return Squares{}; }),
        Cache{},
        {.read_wait = std::chrono::milliseconds::max()}};
    CHECK(bytes_allocated_by([&] { router.get(7); }) > 0);
    router.get(7); // gives this thread its counter
    long sum = 0;
    CHECK(bytes_allocated_by([&] { sum = router.get(7).value() + router.get(7).value(); }) == 0);
    CHECK(sum == 98);
}

} // namespace memory_test
