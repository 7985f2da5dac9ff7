// This file must not compile. check_mistakes.cmake looks for each expected message.

#include <serial_router/serial_router.hpp>

#include <string>

namespace sr = serial_router;
using Memory = sr::MemoryCache<long, int>;

struct ReadOnly {
    using value_type = int;
    static constexpr bool thread_safe = true;
    std::optional<int> load(const long&);
};

// expect: a Store needs `using value_type
struct NoValueType {};
static_assert(sr::detail::check_adapters<long, NoValueType, Memory>());

// expect: a Store needs std::optional<value_type> load
struct NoLoad {
    using value_type = int;
};
static_assert(sr::detail::check_adapters<long, NoLoad, Memory>());

// expect: load_many must be
struct WrongLoadMany : ReadOnly {
    std::vector<int> load_many(std::vector<long>&);
};
static_assert(sr::detail::check_adapters<long, WrongLoadMany, Memory>());

// expect: a Key must be copyable
struct NoHash {};
static_assert(sr::detail::check_adapters<NoHash, ReadOnly, Memory>());

// expect: a Cache needs
static_assert(sizeof(sr::SerialRouter<long, ReadOnly, sr::MemoryCache<long, std::string>>) > 0);

struct Remote {
    std::optional<sr::Entry<int>> get(long);
    void set(long, const sr::Entry<int>&, std::chrono::milliseconds);
    void erase(long);
};

void misuse() {
    // expect: or be passed as sr::per_worker
    sr::SerialRouter<long, ReadOnly, Remote> router{ReadOnly{}, Remote{}};
    // expect: put needs a Store with save
    router.put(1, 1);
    // expect: erase needs a Store with erase
    router.erase(1);
    // expect: could lose each other's updates
    router.update(1, [](std::optional<int> row) { return row; });
}
