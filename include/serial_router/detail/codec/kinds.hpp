#pragma once

#include <boost/describe/bases.hpp>
#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/// The kinds of type that `Codec` and `KeyCodec` handle unaided.
namespace serial_router::detail::codec {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Argument>
inline constexpr bool is_instance<Template<Argument...>, Template> = true;

template <class T>
inline constexpr bool is_array = false;
template <class Element, std::size_t Size>
inline constexpr bool is_array<std::array<Element, Size>> = true;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= sizeof(std::uint64_t);

template <class T>
concept Float =
    (std::same_as<T, float> || std::same_as<T, double>) && std::numeric_limits<T>::is_iec559;

template <class T>
concept Enum = std::is_enum_v<T>;

template <class T>
concept Duration = is_instance<T, std::chrono::duration>;

/// Only the system clock means the same in every process.
template <class T>
concept SystemTime = is_instance<T, std::chrono::time_point> &&
                     std::same_as<typename T::clock, std::chrono::system_clock>;

template <class T>
concept Optional = is_instance<T, std::optional>;

template <class T>
concept Vector = is_instance<T, std::vector>;

template <class T>
concept Array = is_array<T>;

template <class T>
concept Tuple = is_instance<T, std::tuple> || is_instance<T, std::pair>;

template <class T>
concept Struct = std::is_class_v<T> && boost::describe::has_describe_members<T>::value;

/// A fixed list of fields.
template <class T>
concept Record = Tuple<T> || Struct<T>;

template <class T>
using Bases = boost::describe::describe_bases<T, boost::describe::mod_any_access>;

template <class T>
using OwnMembers = boost::describe::describe_members<T, boost::describe::mod_any_access>;

/// Inherited members first, hidden ones included.
template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_any_access |
                                                         boost::describe::mod_inherited |
                                                         boost::describe::mod_hidden>;

template <std::size_t>
struct AnyField {
    template <class T>
    operator T() const;
};

template <class T, std::size_t... Index>
constexpr bool takes_initializers(std::index_sequence<Index...> /*count*/) {
    return requires { T{AnyField<Index>{}...}; };
}

/// An aggregate that takes one initializer more than it describes has a member that would be lost.
template <Struct T>
constexpr bool omits_a_member() {
    if constexpr (std::is_aggregate_v<T>) {
        constexpr std::size_t described =
            boost::mp11::mp_size<Bases<T>>::value + boost::mp11::mp_size<OwnMembers<T>>::value;
        return takes_initializers<T>(std::make_index_sequence<described + 1>{});
    } else {
        return false;
    }
}

/// References to the fields of a tuple or a struct, in order.
template <class T>
    requires Record<std::remove_const_t<T>>
constexpr auto fields_of(T& record) {
    using Plain = std::remove_const_t<T>;
    if constexpr (Tuple<Plain>) {
        return std::apply([](auto&... field) { return std::tie(field...); }, record);
    } else {
        static_assert(!omits_a_member<Plain>(), "serial_router: BOOST_DESCRIBE_STRUCT must list "
                                                "every base and member of a cached struct");
        return [&]<template <class...> class List, class... Member>(List<Member...>) {
            return std::tie(record.*Member::pointer...);
        }(Members<Plain>{});
    }
}

template <Record T>
using FieldTypes =
    boost::mp11::mp_transform<std::remove_cvref_t, decltype(fields_of(std::declval<T&>()))>;

} // namespace serial_router::detail::codec
