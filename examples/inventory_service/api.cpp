#include "inventory_service/api.hpp"

#include "inventory_service/failures.hpp"
#include "inventory_service/json.hpp"

#include <serial_router/prometheus.hpp>

#include <boost/url/parse.hpp>

#include <array>
#include <charconv>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace shop {
namespace {

using http::Response;
using Answer = asio::awaitable<Response>;

/// The parts of a request that a route may need.
struct Call {
    std::string_view id;
    boost::urls::params_view query;
    std::string_view body;
};

ProductId parse_id(std::string_view text) {
    ProductId id = 0;
    const char* const last = std::to_address(text.end());
    const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, id);
    if (error != std::errc{} || end != last || text.starts_with('-')) {
        throw BadInput::out_of_range("a product's id", 0);
    }
    return id;
}

std::vector<ProductId> parse_ids(const boost::urls::params_view& query) {
    const std::string list = query.count("ids") == 1 ? (*query.find("ids")).value : "";
    std::vector<ProductId> ids;
    for (const auto part : std::views::split(list, ',')) {
        ids.push_back(parse_id({part.begin(), part.end()}));
    }
    if (ids.empty() || ids.size() > max_products_per_request) {
        throw BadInput{"ids must be given once, as a list of 1 to " +
                       std::to_string(max_products_per_request) + " such as ?ids=1,2,3"};
    }
    return ids;
}

Response found(ProductId id, const Row& product) {
    if (!product) {
        return not_found(NoSuchProduct{id});
    }
    return {.body = to_json(id, *product)};
}

template <class Result>
Response committed(const sr::WriteResult<Result>& write, unsigned status, std::string body) {
    return {.status = status,
            .body = std::move(body),
            .header = write.invalidation_pending ? "Invalidation-Pending: true" : ""};
}

Answer get_product(const Api& api, Call call) {
    const ProductId id = parse_id(call.id);
    const Row product = co_await api.inventory.get(id);
    co_return found(id, product);
}

Answer get_products(const Api& api, Call call) {
    const std::vector<ProductId> ids = parse_ids(call.query);
    const std::vector<Row> products = co_await api.inventory.get_many(ids);
    co_return Response{.body = to_json(ids, products)};
}

Answer refresh_product(const Api& api, Call call) {
    const ProductId id = parse_id(call.id);
    const Row product = co_await api.inventory.refresh(id);
    co_return found(id, product);
}

Answer put_product(const Api& api, Call call) {
    const ProductId id = parse_id(call.id);
    const Product product = parse_product(id, call.body);
    const auto write = co_await api.inventory.put(id, product);
    co_return committed(write, 200, to_json(id, product));
}

Answer delete_product(const Api& api, Call call) {
    const auto write = co_await api.inventory.erase(parse_id(call.id));
    co_return committed(write, 204, "");
}

Answer purchase(const Api& api, Call call) {
    const OrderItem item{parse_id(call.id), parse_quantity(call.body)};
    const auto write = co_await api.inventory.purchase(item);
    co_return committed(write, 200, to_json(item.id, write.value.value()));
}

Answer place_order(const Api& api, Call call) {
    const std::vector<OrderItem> items = parse_order(call.body);
    const auto write = co_await api.inventory.order(items);
    co_return committed(write, 201, order_json(write.value));
}

Answer get_metrics(const Api& api, Call /*unused*/) {
    std::string page = sr::prometheus_text(api.inventory.stats(), "products") + api.metrics.text();
    co_return Response{.body = std::move(page), .content_type = sr::prometheus_content_type};
}

Answer get_health(const Api& api, Call /*unused*/) {
    co_return Response{.body = health_json(api.inventory.stats().cache_in_use)};
}

struct Route {
    std::string_view method;
    std::string_view path;
    Answer (*answer)(const Api&, Call);
};

constexpr std::array routes{
    Route{"GET", "/products/{id}", get_product},
    Route{"PUT", "/products/{id}", put_product},
    Route{"DELETE", "/products/{id}", delete_product},
    Route{"POST", "/products/{id}/purchase", purchase},
    Route{"POST", "/products/{id}/refresh", refresh_product},
    Route{"GET", "/products", get_products},
    Route{"POST", "/orders", place_order},
    Route{"GET", "/metrics", get_metrics},
    Route{"GET", "/healthz", get_health},
};

/// Splits `/products/7/refresh` into `/products/{id}/refresh` and `7`.
std::pair<std::string, std::string_view> take_id(std::string_view path) {
    constexpr std::string_view prefix = "/products/";
    if (!path.starts_with(prefix)) {
        return {std::string{path}, {}};
    }
    path.remove_prefix(prefix.size());
    const std::string_view id = path.substr(0, path.find('/'));
    return {std::string{"/products/{id}"}.append(path.substr(id.size())), id};
}

Response no_route(std::string_view path) {
    std::string allowed;
    for (const Route& route : routes) {
        if (route.path == path) {
            allowed.append(allowed.empty() ? "" : ", ").append(route.method);
        }
    }
    if (allowed.empty()) {
        return http::error(404, "no_such_route", "there is nothing at this path");
    }
    Response response = http::error(405, "method_not_allowed", "this path takes " + allowed);
    response.header = "Allow: " + allowed;
    return response;
}

} // namespace

Answer Api::answer(http::Request request) const {
    try {
        const auto url = boost::urls::parse_origin_form(request.target);
        if (!url) {
            throw BadInput{"the request's target is not a valid path and query"};
        }
        const auto [path, id] = take_id(url->encoded_path());
        const Call call{id, url->params(), request.body};
        for (const Route& route : routes) {
            if (route.method == request.method && route.path == path) {
                co_return co_await route.answer(*this, call);
            }
        }
        co_return no_route(path);
    } catch (...) {
        co_return explain_failure(std::current_exception());
    }
}

} // namespace shop
