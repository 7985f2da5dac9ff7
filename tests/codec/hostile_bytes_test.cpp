#include "decoder_check.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace {

/// Records the largest request, which is how a false count would exhaust memory.
template <class T>
struct WatchedAllocator {
    using value_type = T;
    static inline std::size_t largest = 0;

    T* allocate(std::size_t count) {
        largest = std::max(largest, count * sizeof(T));
        return std::allocator<T>{}.allocate(count);
    }
    void deallocate(T* memory, std::size_t count) { std::allocator<T>{}.deallocate(memory, count); }
    bool operator==(const WatchedAllocator&) const = default;
};

void mutate(std::string& bytes, std::mt19937& random) {
    const std::size_t at = random() % (bytes.size() + 1);
    switch (random() % 4) {
    case 0: bytes.insert(at, 1, static_cast<char>(random())); break;
    case 1: bytes.erase(at, 1 + (random() % 4)); break;
    case 2: bytes.replace(at, 1, 1, static_cast<char>(random() % 3)); break;
    default: bytes.replace(at, 1, 1, static_cast<char>(random())); break;
    }
}

} // namespace

TEST_CASE("mutated bytes are refused, or are exactly the value that they decode to") {
    std::string body;
    REQUIRE(sr::detail::redis::append_body(sr::Entry<samples::Everything>{samples::everything()},
                                           1000, body));
    const std::array seeds{samples::encoded(samples::everything()),
                           samples::encoded(samples::Everything{}), body};
    std::mt19937 random(1);
    std::size_t accepted = 0;
    constexpr std::size_t rounds = 10'000;
    for (std::size_t round = 0; round < rounds; ++round) {
        std::string bytes = seeds.at(round % seeds.size());
        for (auto edits = 1 + (random() % 3); edits > 0; --edits) {
            mutate(bytes, random);
        }
        const auto verdict = samples::check_decoders(bytes);
        if (verdict.misread > 0) {
            FAIL("misread in round " << round);
        }
        accepted += verdict.accepted;
    }
    CHECK(accepted > rounds / 20);
    CHECK(accepted < rounds / 2);
}

TEST_CASE("a truncated or padded value is refused") {
    using Codec = sr::Codec<samples::Everything>;
    const std::string bytes = samples::encoded(samples::everything());
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        REQUIRE_FALSE(Codec::decode(bytes.substr(0, size)));
    }
    CHECK_FALSE(Codec::decode(bytes + '\0'));
}

TEST_CASE("a truncated entry never reaches a codec that would accept it") {
    namespace redis = sr::detail::redis;
    const sr::Entry<samples::Html> entry{samples::Html("<p>hi</p>")};
    std::string body;
    REQUIRE(redis::append_body(entry, 100, body));
    CHECK(redis::decode_body<samples::Html>(body) == entry);
    for (std::size_t size = 0; size < body.size(); ++size) {
        REQUIRE_FALSE(redis::decode_body<samples::Html>(body.substr(0, size)));
    }
}

TEST_CASE("a false count reserves no more memory than the input could fill") {
    using Wide = std::array<std::uint64_t, 512>;
    using Codec = sr::Codec<std::vector<Wide, WatchedAllocator<Wide>>>;
    CHECK_FALSE(Codec::decode("\xff\xff\xff\xff\x0f"));
    CHECK(WatchedAllocator<Wide>::largest == 0);

    const std::string bytes = samples::encoded(std::string(100'000, '\0'));
    CHECK_FALSE(Codec::decode(bytes));
    CHECK(WatchedAllocator<Wide>::largest <= bytes.size() + sizeof(Wide));

    CHECK_FALSE(sr::Codec<std::vector<std::tuple<>>>::decode("\xff\xff\xff\xff\x0f"));
}

TEST_CASE("bytes that are no value of their type are refused") {
    CHECK_FALSE(sr::Codec<bool>::decode("\2"));
    CHECK_FALSE(sr::Codec<std::optional<char>>::decode("\2x"));
    CHECK_FALSE(sr::Codec<samples::Side>::decode(samples::encoded(7U)));
    CHECK_FALSE(sr::Codec<std::array<char, 2>>::decode("\1xy"));
    CHECK_FALSE(sr::Codec<std::string>::decode(std::string("\x81\0x", 3)));
    CHECK_FALSE(sr::Codec<std::vector<samples::Tag>>::decode("\1\1x"));
}
