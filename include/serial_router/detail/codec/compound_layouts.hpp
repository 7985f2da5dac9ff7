#pragma once

#include <serial_router/detail/codec/bytes.hpp>
#include <serial_router/detail/codec/kinds.hpp>
#include <serial_router/detail/codec/layout.hpp>
#include <serial_router/detail/codec/scalar_layouts.hpp>

#include <boost/mp11/algorithm.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace serial_router::detail::codec {

template <Optional T>
struct Layout<T> {
    using Element = typename T::value_type;

    template <class... Enclosing>
    static constexpr void describe(Fingerprint& print) {
        print.add("optional");
        describe_type<Element, Enclosing...>(print);
    }
    static void write(const T& value, std::string& out) {
        Layout<bool>::write(value.has_value(), out);
        if (value.has_value()) {
            LayoutOf<Element>::write(*value, out);
        }
    }
    static bool read(ByteReader& in, T& value) {
        const auto present = in.flag();
        value.reset(); // A default member initializer may have filled it.
        return present.has_value() && (!*present || LayoutOf<Element>::read(in, value.emplace()));
    }
};

template <class T>
    requires Vector<T> || Array<T>
struct Layout<T> {
    using Element = typename T::value_type;

    template <class... Enclosing>
    static constexpr void describe(Fingerprint& print) {
        if constexpr (Array<T>) {
            print.add("array", std::tuple_size_v<T>);
        } else {
            print.add("vector");
        }
        describe_type<Element, Enclosing...>(print);
    }
    static void write(const T& elements, std::string& out) {
        append_size(elements.size(), out);
        for (const Element& element : elements) {
            LayoutOf<Element>::write(element, out);
        }
    }
    static bool read(ByteReader& in, T& elements)
        requires Array<T>
    {
        return in.size() == elements.size() &&
               std::all_of(elements.begin(), elements.end(),
                           [&](Element& element) { return LayoutOf<Element>::read(in, element); });
    }
    static bool read(ByteReader& in, T& elements)
        requires Vector<T>
    {
        const auto count = in.size();
        if (!count) {
            return false;
        }
        // Until the elements have been read, the count is only a claim.
        elements.clear();
        elements.reserve(std::min(*count, (in.remaining() / sizeof(Element)) + 1));
        while (elements.size() < *count) {
            Element element{};
            if (!LayoutOf<Element>::read(in, element)) {
                return false;
            }
            elements.push_back(std::move(element));
        }
        return true;
    }
};

template <Record T>
struct Layout<T> {
    static constexpr std::size_t field_count = std::tuple_size_v<FieldTypes<T>>;

    template <class... Enclosing>
    static constexpr void describe(Fingerprint& print) {
        print.add(Struct<T> ? "struct" : "tuple", field_count);
        if constexpr (Struct<T>) {
            boost::mp11::mp_for_each<Members<T>>([&](auto member) { print.add(member.name); });
        }
        [&]<class... Field>(std::type_identity<std::tuple<Field...>>) {
            (describe_type<Field, Enclosing...>(print), ...);
        }(std::type_identity<FieldTypes<T>>{});
    }
    static void write(const T& record, std::string& out) {
        if constexpr (field_count == 0) {
            Layout<bool>::write(false, out);
        } else {
            std::apply(
                [&]<class... F>(const F&... field) { (LayoutOf<F>::write(field, out), ...); },
                fields_of(record));
        }
    }
    static bool read(ByteReader& in, T& record) {
        if constexpr (field_count == 0) {
            return in.flag() == false;
        } else {
            return std::apply(
                [&]<class... F>(F&... field) { return (LayoutOf<F>::read(in, field) && ...); },
                fields_of(record));
        }
    }
};

} // namespace serial_router::detail::codec
