#include "sample_types.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <string>

namespace layouts {

// clang-format off
struct Original { int price; int stock; };
struct Twin { int price; int stock; };
struct Reordered { int stock; int price; };
struct Renamed { int cost; int stock; };
struct Retyped { float price; int stock; };
struct Grown { int price; int stock; int sold; };
struct Forgetful { int price; std::optional<std::string> note; };
// clang-format on
BOOST_DESCRIBE_STRUCT(Original, (), (price, stock))
BOOST_DESCRIBE_STRUCT(Twin, (), (price, stock))
BOOST_DESCRIBE_STRUCT(Reordered, (), (stock, price))
BOOST_DESCRIBE_STRUCT(Renamed, (), (cost, stock))
BOOST_DESCRIBE_STRUCT(Retyped, (), (price, stock))
BOOST_DESCRIBE_STRUCT(Grown, (), (price, stock, sold))
BOOST_DESCRIBE_STRUCT(Forgetful, (), (price))

BOOST_DEFINE_ENUM_CLASS(Open, open, shut)
BOOST_DEFINE_ENUM_CLASS(Shut, shut, open)

template <class... Value>
bool versions_differ() {
    return std::set<std::uint64_t>{sr::Codec<Value>::version...}.size() == sizeof...(Value);
}

template <class Value>
bool survives(const Value& value) {
    const auto decoded = sr::Codec<Value>::decode(samples::encoded(value));
    return decoded.has_value() && *decoded == value;
}

} // namespace layouts

TEST_CASE("every kind of value survives encoding") {
    CHECK(layouts::survives(samples::everything()));
    CHECK(layouts::survives(samples::Everything{}));
    CHECK(layouts::survives(std::numeric_limits<std::int64_t>::min()));
    CHECK(layouts::survives(std::numeric_limits<double>::denorm_min()));
    CHECK(layouts::survives(std::optional<std::optional<int>>(std::in_place)));
    CHECK(std::signbit(sr::Codec<double>::decode(samples::encoded(-0.0)).value_or(0)));
    for (const std::size_t size : {0U, 127U, 128U, 16'383U, 16'384U, 3'000'000U}) {
        CHECK(layouts::survives(std::string(size, '\xf5')));
    }
}

TEST_CASE("the bytes and the version of a value are the same everywhere") {
    using namespace std::string_literals;
    const samples::Product tea{.name = "tea", .stock = 258, .price = 2.0};
    CHECK(samples::encoded(tea) == "\3tea\2\1\0\0\1\0\0\0\0\0\0\0\x40"s);
    CHECK(sr::Codec<samples::Product>::version == 0x2984'fc7e'e4c8'43afU);
    CHECK(sr::Codec<long long>::version == sr::Codec<std::int64_t>::version);
}

TEST_CASE("encoding appends") {
    std::string bytes = "head";
    sr::Codec<std::string>::encode("x", bytes);
    CHECK(bytes == "head\1x");
}

TEST_CASE("a changed layout or type changes the version") {
    using namespace layouts;
    using std::tuple;
    CHECK(versions_differ<Original, Reordered, Renamed, Retyped, Grown, tuple<int, int>,
                          std::array<int, 2>, std::vector<Original>, std::vector<Reordered>>());
    CHECK(versions_differ<int, unsigned, float, std::int64_t, double, Open, Shut, bool, char,
                          std::uint8_t, samples::Grade, std::optional<int>, std::chrono::seconds,
                          std::chrono::milliseconds, std::chrono::sys_seconds>());
    CHECK(versions_differ<tuple<tuple<int>, int>, tuple<int, tuple<int>>, tuple<tuple<int, int>>,
                          std::string, std::vector<char>, tuple<samples::Tag>,
                          tuple<samples::Html>>());
    CHECK(sr::Codec<Original>::version == sr::Codec<Twin>::version);
}

TEST_CASE("a description that leaves out a member is noticed") {
    CHECK(sr::detail::codec::omits_a_member<layouts::Forgetful>());
    CHECK_FALSE(sr::detail::codec::omits_a_member<samples::Everything>());
}
