#include "sample_types.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

namespace {

template <class Key>
std::string key_text(const Key& key) {
    std::string text;
    sr::KeyCodec<Key>::encode(key, text);
    return text;
}

/// Every string of up to two of the characters that the encoding gives a meaning to.
std::vector<std::string> awkward_strings() {
    std::vector<std::string> strings{""};
    for (const char first : {':', '\\', '='}) {
        strings.push_back({first});
        for (const char second : {':', '\\', '='}) {
            strings.push_back({first, second});
        }
    }
    return strings;
}

} // namespace

TEST_CASE("keys are readable text that never changes") {
    CHECK(key_text(-42) == "-42");
    CHECK(key_text(std::numeric_limits<std::uint64_t>::max()) == "18446744073709551615");
    CHECK(key_text(std::uint8_t{7}) == "7");
    CHECK(key_text(true) == "1");
    CHECK(key_text('c') == "c");
    CHECK(key_text(0.1) == "0.1");
    CHECK(key_text(-std::numeric_limits<double>::min()) == "-2.2250738585072014e-308");
    CHECK(key_text(samples::Grade::high) == "1");
    CHECK(key_text(std::chrono::sys_seconds{std::chrono::seconds{9}}) == "9");
    CHECK(key_text(std::string("a:b")) == "a:b");
    CHECK(key_text(std::tuple{std::string("eu"), 42L}) == "eu:42");
    CHECK(key_text(std::pair{samples::Tag{"a:b"}, std::array{1, 2}}) == R"(a\:b:1\:2)");
    CHECK(key_text(std::vector{1, 2}) == "1:2:");
    CHECK(key_text(samples::Product{.name = "tea", .stock = 3, .price = 1.5}) == "tea:3:=1.5");
}

TEST_CASE("equal keys give the same bytes") {
    CHECK(key_text(-0.0) == key_text(0.0));
    CHECK(key_text(short{7}) == key_text(7UL));
}

TEST_CASE("different keys give different bytes") {
    using List = std::vector<std::optional<std::string>>;
    const auto strings = awkward_strings();
    std::vector<List> lists{{}, {std::nullopt}, {std::nullopt, std::nullopt}};
    for (const std::string& first : strings) {
        lists.push_back({first});
        lists.push_back({first, std::nullopt});
        for (const std::string& second : strings) {
            lists.push_back({first, second});
        }
    }
    std::set<std::string> flat;
    std::set<std::string> nested;
    for (const std::string& first : strings) {
        for (const std::string& second : strings) {
            flat.insert(key_text(std::pair{first, second}));
        }
        for (const List& list : lists) {
            nested.insert(key_text(std::tuple{first, list}));
        }
    }
    CHECK(flat.size() == strings.size() * strings.size());
    CHECK(nested.size() == strings.size() * lists.size());
    CHECK(key_text(std::vector<std::string>{}) != key_text(std::vector<std::string>{""}));
}
