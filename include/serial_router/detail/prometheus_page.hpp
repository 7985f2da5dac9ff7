#pragma once

#include <serial_router/histogram.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router::detail {

/// Writes one family of samples after another.
class PrometheusPage {
public:
    void begin_family(std::string_view name, std::string_view help, std::string_view type) {
        family_.assign("serial_router_").append(name);
        text_.append("# HELP ").append(family_).append(" ").append(help);
        text_.append("\n# TYPE ").append(family_).append(" ").append(type).append("\n");
    }

    template <class Number>
        requires std::integral<Number> || std::floating_point<Number>
    void add(std::string_view suffix, std::string_view labels, Number value) {
        text_.append(family_).append(suffix).append("{").append(labels).append("} ");
        text_.append(number(value)).append("\n");
    }

    /// Shows the first `buckets`, and divides values by `unit`.
    void add(const std::string& labels, const Histogram& values, std::size_t buckets, double unit) {
        std::uint64_t seen = 0;
        for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
            seen += values.buckets[bucket];
            const double limit = static_cast<double>(Histogram::limit(bucket)) / unit;
            add("_bucket", labels + ',' + label("le", number(limit)), seen);
        }
        add("_bucket", labels + ',' + label("le", "+Inf"), values.count);
        add("_sum", labels, static_cast<double>(values.sum) / unit);
        add("_count", labels, values.count);
    }

    /// A key need not be UTF-8, and one label that is not fails the whole scrape. So `%`, quotes,
    /// backslashes and all but printable ASCII are percent-encoded.
    [[nodiscard]] static std::string label(std::string_view name, std::string_view value) {
        constexpr std::string_view digits = "0123456789ABCDEF";
        std::string text = std::string(name) + "=\"";
        for (const char character : value) {
            const auto byte = static_cast<unsigned char>(character);
            if (byte < ' ' || byte > '~' || byte == '%' || byte == '"' || byte == '\\') {
                text += {'%', digits[byte / 16U], digits[byte % 16U]};
            } else {
                text += character;
            }
        }
        return text + '"';
    }

    [[nodiscard]] std::string take() && { return std::move(text_); }

private:
    template <class Number>
    [[nodiscard]] static std::string number(Number value) {
        std::array<char, 32> text{};
        return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
    }

    std::string text_;
    std::string family_;
};

} // namespace serial_router::detail
