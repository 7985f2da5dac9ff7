#pragma once

#include <serial_router/detail/metrics.hpp>
#include <serial_router/detail/prometheus_page.hpp>
#include <serial_router/stats.hpp>

#include <cstddef>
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
