#include "inventory_service/json.hpp"

#include "inventory_service/http/message.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace shop {
namespace {

namespace json = boost::json;

json::value parse_body(std::string_view body) {
    boost::system::error_code error;
    json::value value = json::parse(body, error);
    if (error) {
        throw BadInput{"the body is malformed JSON: " + error.message()};
    }
    return value;
}

/// The fields of an object. `path` is what their names begin with in a message.
class Fields {
public:
    Fields(const json::value& value, const std::string& path,
           std::initializer_list<std::string_view> known)
        : object_{value.if_object()}, prefix_{path.empty() ? "" : path + '.'} {
        if (object_ == nullptr) {
            throw BadInput{(path.empty() ? "the body" : path) + " must be a JSON object"};
        }
        for (const auto& field : *object_) {
            if (std::ranges::find(known, std::string_view{field.key()}) == known.end()) {
                throw BadInput{prefix_ + std::string{field.key()} + " is not a known field"};
            }
        }
    }

    [[nodiscard]] const json::value& required(const std::string& name) const {
        const json::value* value = object_->if_contains(name);
        if (value == nullptr) {
            throw BadInput{prefix_ + name + " is missing"};
        }
        return *value;
    }

    [[nodiscard]] std::int64_t number(const std::string& name, std::int64_t least) const {
        const std::int64_t* number = required(name).if_int64();
        if (number == nullptr || *number < least) {
            throw BadInput::out_of_range(prefix_ + name, least);
        }
        return *number;
    }

private:
    const json::object* object_;
    std::string prefix_;
};

std::string name_from(const json::value& value) {
    const json::string* name = value.if_string();
    if (name == nullptr || name->empty() || name->size() > max_name_bytes) {
        throw BadInput{"name must be a string of 1 to " + std::to_string(max_name_bytes) +
                       " bytes"};
    }
    if (name->find('\0') != json::string::npos) { // PostgreSQL could not store it.
        throw BadInput{"name must not contain U+0000"};
    }
    return {name->begin(), name->end()};
}

json::object object_from(ProductId id, const Product& product, const json::storage_ptr& memory) {
    json::object object(4, memory);
    object.emplace("id", id);
    object.emplace("name", product.name);
    object.emplace("price_cents", product.price_cents);
    object.emplace("stock", product.stock);
    return object;
}

} // namespace

Product parse_product(ProductId id, std::string_view body) {
    const json::value value = parse_body(body);
    const Fields fields{value, "", {"id", "name", "price_cents", "stock"}};
    if (value.get_object().contains("id") && fields.number("id", 0) != id) {
        throw BadInput{"id differs from the one in the path"};
    }
    return {.name = name_from(fields.required("name")),
            .price_cents = fields.number("price_cents", 0),
            .stock = fields.number("stock", 0)};
}

std::int64_t parse_quantity(std::string_view body) {
    const json::value value = parse_body(body);
    return Fields{value, "", {"quantity"}}.number("quantity", 1);
}

std::vector<OrderItem> parse_order(std::string_view body) {
    const json::value value = parse_body(body);
    const Fields order{value, "", {"items"}};
    const json::array* list = order.required("items").if_array();
    if (list == nullptr || list->empty() || list->size() > max_products_per_request) {
        throw BadInput{"items must be an array of 1 to " +
                       std::to_string(max_products_per_request) + " objects"};
    }
    std::vector<OrderItem> items;
    for (const json::value& each : *list) {
        const Fields item{each, "items[" + std::to_string(items.size()) + ']', {"id", "quantity"}};
        items.push_back({.id = item.number("id", 0), .quantity = item.number("quantity", 1)});
    }
    return items;
}

std::string to_json(ProductId id, const Product& product) {
    std::array<unsigned char, 512> stack; // NOLINT(*-member-init): it is only written to.
    json::monotonic_resource memory{stack.data(), stack.size()};
    return json::serialize(object_from(id, product, &memory));
}

std::string to_json(std::span<const ProductId> ids,
                    std::span<const std::optional<Product>> products) {
    json::monotonic_resource memory;
    json::array list(products.size(), &memory);
    for (std::size_t i = 0; i < products.size(); ++i) {
        if (products[i]) {
            list[i] = object_from(ids[i], *products[i], &memory);
        }
    }
    return json::serialize(list);
}

std::string order_json(OrderId id) {
    return json::serialize(json::object{{"id", id}});
}

std::string health_json(bool cache_in_use) {
    return json::serialize(json::object{{"status", "ok"}, {"cache_in_use", cache_in_use}});
}

http::Response http::error(unsigned status, std::string_view code, std::string_view message) {
    return {.status = status,
            .body = json::serialize(json::object{{"error", code}, {"message", message}})};
}

} // namespace shop
