#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace simulation {

using Micros = std::chrono::microseconds;

/// The same draws from the same seed on every platform, which the standard's distributions are not.
/// Never draw twice in one argument list: their order is the compiler's choice.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t next() { return engine_(); }
    std::size_t below(std::size_t limit) { return next() % limit; }
    std::size_t between(std::size_t low, std::size_t high) { return low + below(high - low + 1); }
    bool percent(unsigned chance) { return chance > 0 && below(100) < chance; }

    /// Below `limit`, if that is above zero.
    Micros within(Micros limit) {
        return limit <= Micros{} ? Micros{}
                                 : Micros{below(static_cast<std::size_t>(limit.count()))};
    }

    template <class T>
    T pick(std::initializer_list<T> choices) {
        return std::data(choices)[below(choices.size())];
    }

private:
    std::mt19937_64 engine_;
};

} // namespace simulation
