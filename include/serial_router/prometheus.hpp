#pragma once

#include <serial_router/detail/metrics.hpp>
#include <serial_router/stats.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router {

/// The stats of one router, and the value of their `router` label.
struct NamedStats {
    std::string router;
    Stats stats;
};

/// The `Content-Type` of `prometheus_text`.
inline constexpr std::string_view prometheus_content_type =
    "text/plain; version=0.0.4; charset=utf-8";

namespace detail {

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

} // namespace detail

/// One page in Prometheus's text format, for all of a process's routers. Throws
/// `std::invalid_argument` if two have the same name.
[[nodiscard]] inline std::string prometheus_text(std::span<const NamedStats> routers) {
    using Page = detail::PrometheusPage;
    for (std::size_t i = 0; i < routers.size(); ++i) {
        for (const NamedStats& earlier : routers.first(i)) {
            if (earlier.router == routers[i].router) {
                throw std::invalid_argument("serial_router: two routers are named " +
                                            earlier.router);
            }
        }
    }
    Page page;
    const auto add_families = [&](const auto& metrics, std::string_view type, auto add) {
        for (const auto& metric : metrics) {
            page.begin_family(metric.name, metric.help, type);
            for (const NamedStats& each : routers) {
                add(Page::label("router", each.router), each.stats, metric.read);
            }
        }
    };
    using Labels = const std::string&;
    add_families(
        detail::counter_metrics, "counter",
        [&](Labels labels, const Stats& stats, auto read) { page.add("", labels, stats.*read); });
    add_families(detail::gauge_metrics, "gauge", [&](Labels labels, const Stats& stats, auto read) {
        page.add("", labels, read(stats));
    });
    add_families(detail::size_metrics, "histogram",
                 [&](Labels labels, const Stats& stats, auto read) {
                     page.add(labels, stats.*read, 11, 1);
                 });
    add_families(detail::latency_metrics, "histogram",
                 [&](Labels labels, const Stats& stats, auto read) {
                     page.add(labels, stats.*read, Histogram::bucket_count - 1, 1e6);
                 });
    page.begin_family("hot_key_ratio", "A hot key's part in the recent calls.", "gauge");
    for (const NamedStats& each : routers) {
        std::size_t rank = 0;
        for (const HotKey& hot : each.stats.hot_keys) {
            page.add("",
                     Page::label("router", each.router) + ',' +
                         Page::label("rank", std::to_string(++rank)) + ',' +
                         Page::label("key", hot.key),
                     hot.share);
        }
    }
    return std::move(page).take();
}

/// The same for a process with one router.
[[nodiscard]] inline std::string prometheus_text(const Stats& stats, std::string_view router) {
    const NamedStats only{std::string(router), stats};
    return prometheus_text({&only, 1});
}

} // namespace serial_router
