#pragma once

#include <serial_router/codec.hpp>
#include <serial_router/key_codec.hpp>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace sr = serial_router;

namespace samples {

struct Product {
    std::string name;
    int stock = 0;
    std::optional<double> price;

    bool operator==(const Product&) const = default;
};
BOOST_DESCRIBE_STRUCT(Product, (), (name, stock, price))

/// Has no default constructor, and a codec that would accept any bytes.
struct Html {
    explicit Html(std::string_view markup) : text(markup) {}
    std::string text;

    bool operator==(const Html&) const = default;
};

struct Tag {
    std::string text;

    bool operator==(const Tag&) const = default;
};

enum class Grade : std::uint8_t { low, high };
enum Side { left = 1, right = 2 }; // Has no fixed underlying type.
BOOST_DESCRIBE_ENUM(Side, left, right)

struct Everything : Product {
    bool flag = false;
    Grade grade = Grade::low;
    Side side = left;
    float ratio = 0;
    std::chrono::sys_seconds time;
    std::optional<int> preset = 1;
    std::vector<int> presets = {1};
    std::vector<bool> bits;
    std::vector<std::vector<std::optional<std::string>>> nested;
    std::vector<std::tuple<>> empties;
    std::array<std::int16_t, 2> corner{};
    std::pair<char, std::uint64_t> pair;
    std::vector<Tag> tags;

    bool operator==(const Everything&) const = default;
};
BOOST_DESCRIBE_STRUCT(Everything, (Product),
                      (flag, grade, side, ratio, time, preset, presets, bits, nested, empties,
                       corner, pair, tags))

} // namespace samples

template <>
struct sr::Codec<samples::Html> {
    static constexpr std::uint64_t version = 1;
    static void encode(const samples::Html& page, std::string& out) { out += page.text; }
    static std::optional<samples::Html> decode(std::string_view bytes) {
        return samples::Html(bytes);
    }
};

template <>
struct sr::Codec<samples::Tag> {
    static constexpr int version = 3;
    static void encode(const samples::Tag& tag, std::string& out) { out += '#' + tag.text; }
    static std::optional<samples::Tag> decode(std::string_view bytes) {
        if (!bytes.starts_with('#')) {
            return std::nullopt;
        }
        return samples::Tag{std::string(bytes.substr(1))};
    }
};

template <>
struct sr::KeyCodec<samples::Tag> {
    static void encode(const samples::Tag& tag, std::string& out) { out += tag.text; }
};

namespace samples {

[[nodiscard]] inline Everything everything() {
    Everything value;
    static_cast<Product&>(value) = {.name = std::string("nul\0in", 6), .stock = -7, .price = 2.5};
    value.flag = true;
    value.grade = Grade::high;
    value.side = right;
    value.ratio = -0.25F;
    value.time += std::chrono::seconds{1'700'000'000};
    value.preset.reset();
    value.presets = {4, 5};
    value.bits = {true, false, true};
    value.nested = {{}, {std::nullopt, std::string(130, 'x')}};
    value.empties.resize(3);
    value.corner = {-1, 300};
    value.pair = {'\xff', UINT64_MAX};
    value.tags = {{"a"}, {""}};
    return value;
}

template <class Value>
[[nodiscard]] std::string encoded(const Value& value) {
    std::string bytes;
    sr::Codec<Value>::encode(value, bytes);
    return bytes;
}

} // namespace samples
