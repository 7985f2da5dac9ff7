#pragma once

#include <serial_router/detail/codec/bytes.hpp>
#include <serial_router/detail/codec/kinds.hpp>
#include <serial_router/detail/codec/layout.hpp>

#include <boost/mp11/algorithm.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

namespace serial_router::detail::codec {

/// For a type that `Conversion` turns into a `Raw` and back.
template <class T, class Raw, class Conversion>
struct ConvertedLayout {
    static void write(const T& value, std::string& out) {
        Layout<Raw>::write(Conversion::to_raw(value), out);
    }
    static bool read(ByteReader& in, T& value) {
        Raw raw{};
        return Layout<Raw>::read(in, raw) && Conversion::from_raw(raw, value);
    }

private:
    friend Conversion;
    ConvertedLayout() = default;
};

template <>
struct Layout<bool> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("bool");
    }
    static void write(bool value, std::string& out) { out.push_back(value ? '\1' : '\0'); }
    static bool read(ByteReader& in, bool& value) {
        const auto flag = in.flag();
        value = flag.value_or(false);
        return flag.has_value();
    }
};

template <Integer T>
struct Layout<T> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        // Whether plain char is signed depends on the platform.
        const char* number = std::is_signed_v<T> ? "signed" : "unsigned";
        print.add(std::same_as<T, char> ? "char" : number, sizeof(T));
    }
    static void write(T value, std::string& out) { append_integer(value, out); }
    static bool read(ByteReader& in, T& value) {
        const auto number = in.integer<T>();
        value = number.value_or(T{});
        return number.has_value();
    }
};

template <Float T>
using FloatBits = std::conditional_t<std::same_as<T, float>, std::uint32_t, std::uint64_t>;

template <Float T>
struct Layout<T> : ConvertedLayout<T, FloatBits<T>, Layout<T>> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("float", sizeof(T));
    }
    static auto to_raw(T value) { return std::bit_cast<FloatBits<T>>(value); }
    static bool from_raw(FloatBits<T> bits, T& value) {
        value = std::bit_cast<T>(bits);
        return true;
    }
};

template <Enum T>
struct Layout<T> : ConvertedLayout<T, std::underlying_type_t<T>, Layout<T>> {
    using Raw = std::underlying_type_t<T>;
    static constexpr bool described = boost::describe::has_describe_enumerators<T>::value;
    // Without a fixed underlying type, to cast an arbitrary number is undefined behaviour.
    static constexpr bool holds_any_number = requires { T{Raw{}}; };
    static_assert(
        holds_any_number || described,
        "serial_router: a cached enum needs `class`, an underlying type or BOOST_DESCRIBE_ENUM");

    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("enum");
        Layout<Raw>::describe(print);
        if constexpr (described) {
            boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
                [&](auto enumerator) { print.add(enumerator.name, to_raw(enumerator.value)); });
        }
        print.add("end");
    }
    static constexpr Raw to_raw(T value) { return static_cast<Raw>(value); }
    static bool from_raw(Raw raw, T& value) {
        bool valid = holds_any_number;
        if constexpr (!holds_any_number) {
            boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
                [&](auto enumerator) { valid = valid || to_raw(enumerator.value) == raw; });
        }
        if (valid) {
            value = static_cast<T>(raw);
        }
        return valid;
    }
};

template <Duration T>
struct Layout<T> : ConvertedLayout<T, typename T::rep, Layout<T>> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("duration", T::period::num, T::period::den);
        Layout<typename T::rep>::describe(print);
    }
    static auto to_raw(T value) { return value.count(); }
    static bool from_raw(typename T::rep count, T& value) {
        value = T(count);
        return true;
    }
};

template <SystemTime T>
struct Layout<T> : ConvertedLayout<T, typename T::duration, Layout<T>> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("time");
        Layout<typename T::duration>::describe(print);
    }
    static auto to_raw(T value) { return value.time_since_epoch(); }
    static bool from_raw(typename T::duration since_epoch, T& value) {
        value = T(since_epoch);
        return true;
    }
};

template <>
struct Layout<std::string> {
    template <class...>
    static constexpr void describe(Fingerprint& print) {
        print.add("string");
    }
    static void write(const std::string& value, std::string& out) { append_sized(value, out); }
    static bool read(ByteReader& in, std::string& value) {
        const auto bytes = in.sized();
        if (bytes) {
            value = std::string(*bytes);
        }
        return bytes.has_value();
    }
};

} // namespace serial_router::detail::codec
