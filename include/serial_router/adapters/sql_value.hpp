#pragma once

#include <serial_router/adapters/sql_error.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace serial_router {

struct SqlBlob {
    std::string bytes;

    friend bool operator==(const SqlBlob&, const SqlBlob&) = default;
};

/// One column of one row. `std::monostate` is NULL, and `std::uint64_t` holds only what
/// `std::int64_t` cannot. Decimals, dates and all other types travel as text.
using SqlValue =
    std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string, SqlBlob>;

/// Maps `T` to one column. Specialize it for a type of your own:
///
///     static SqlValue to_sql(const T&);
///     static T from_sql(const SqlValue&);  // throws if the value does not fit
template <class T>
struct SqlColumn;

template <class T>
concept SqlParameter = requires(const T& value) {
    { SqlColumn<std::decay_t<const T>>::to_sql(value) } -> std::convertible_to<SqlValue>;
};

namespace detail {

/// The bytes of a text or blob, or the shortest decimal form of a number. NULL is empty.
inline std::string sql_text(const SqlValue& value) {
    return std::visit(
        []<class Held>(const Held& held) -> std::string {
            if constexpr (std::is_arithmetic_v<Held>) {
                std::array<char, 32> digits{};
                return {digits.data(),
                        std::to_chars(digits.data(), digits.data() + digits.size(), held).ptr};
            } else if constexpr (std::same_as<Held, SqlBlob>) {
                return held.bytes;
            } else if constexpr (std::same_as<Held, std::string>) {
                return held;
            } else {
                return {};
            }
        },
        value);
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return number;
}

[[noreturn]] inline void throw_misfit(const SqlValue& value, const std::string& wanted) {
    if (std::holds_alternative<std::monostate>(value)) {
        throw std::range_error("NULL needs a std::optional, not " + wanted);
    }
    const bool is_number =
        !std::holds_alternative<std::string>(value) && !std::holds_alternative<SqlBlob>(value);
    throw std::range_error((is_number ? sql_text(value) : "its text or blob") + " does not fit " +
                           wanted);
}

/// Takes a whole number in any form, such as 7, 7.0 or the decimal "7.00".
template <class Wide>
std::optional<Wide> whole_number(const SqlValue& value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
        return std::in_range<Wide>(*number) ? std::optional{static_cast<Wide>(*number)}
                                            : std::nullopt;
    }
    if (const auto* real = std::get_if<double>(&value)) {
        const bool fits = std::trunc(*real) == *real &&
                          *real >= static_cast<double>(std::numeric_limits<Wide>::min()) &&
                          *real < std::ldexp(1.0, std::numeric_limits<Wide>::digits);
        return fits ? std::optional{static_cast<Wide>(*real)} : std::nullopt;
    }
    const std::string text = sql_text(value);
    const std::size_t last = text.find_last_not_of('0');
    const bool zero_fraction = last != std::string::npos && text[last] == '.';
    return parse_number<Wide>(std::string_view{text}.substr(0, zero_fraction ? last : text.size()));
}

template <class T>
concept SqlByte = std::same_as<T, std::byte> || std::same_as<T, unsigned char>;

} // namespace detail

template <std::integral T>
struct SqlColumn<T> {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

    static SqlValue to_sql(T value) {
        if (std::in_range<std::int64_t>(Wide{value})) {
            return static_cast<std::int64_t>(value);
        }
        return static_cast<std::uint64_t>(Wide{value});
    }

    static T from_sql(const SqlValue& value) {
        constexpr Wide lowest{std::numeric_limits<T>::min()};
        constexpr Wide highest{std::numeric_limits<T>::max()};
        const std::optional<Wide> number = detail::whole_number<Wide>(value);
        if (!number || *number < lowest || *number > highest) {
            detail::throw_misfit(value, "an integer from " + std::to_string(lowest) + " to " +
                                            std::to_string(highest));
        }
        return static_cast<T>(*number);
    }
};

template <class T>
    requires std::is_enum_v<T>
struct SqlColumn<T> {
    using Number = std::underlying_type_t<T>;

    static SqlValue to_sql(T value) {
        return SqlColumn<Number>::to_sql(static_cast<Number>(value));
    }
    static T from_sql(const SqlValue& value) {
        return static_cast<T>(SqlColumn<Number>::from_sql(value));
    }
};

template <class T>
    requires std::same_as<T, float> || std::same_as<T, double>
struct SqlColumn<T> {
    static SqlValue to_sql(T value) { return static_cast<double>(value); }

    static T from_sql(const SqlValue& value) {
        const auto* real = std::get_if<double>(&value);
        const std::optional<double> number =
            real != nullptr ? *real : detail::parse_number<double>(detail::sql_text(value));
        if (!number || (std::isfinite(*number) && std::isinf(static_cast<T>(*number)))) {
            detail::throw_misfit(value, std::same_as<T, float> ? "a float" : "a double");
        }
        return static_cast<T>(*number);
    }
};

template <>
struct SqlColumn<std::string> {
    static SqlValue to_sql(const std::string& value) { return value; }

    static std::string from_sql(const SqlValue& value) {
        if (std::holds_alternative<std::monostate>(value)) {
            detail::throw_misfit(value, "a string");
        }
        return detail::sql_text(value);
    }
};

template <detail::SqlByte Byte>
struct SqlColumn<std::vector<Byte>> {
    // NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): byte types may alias each other.
    static SqlValue to_sql(const std::vector<Byte>& value) {
        const auto* first = reinterpret_cast<const char*>(value.data());
        return SqlBlob{{first, first + value.size()}};
    }

    static std::vector<Byte> from_sql(const SqlValue& value) {
        const auto* blob = std::get_if<SqlBlob>(&value);
        const auto* bytes = blob != nullptr ? &blob->bytes : std::get_if<std::string>(&value);
        if (bytes == nullptr) {
            detail::throw_misfit(value, "a vector of bytes");
        }
        const auto* first = reinterpret_cast<const Byte*>(bytes->data());
        return {first, first + bytes->size()};
    }
    // NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)
};

template <SqlParameter T>
struct SqlColumn<std::optional<T>> {
    static SqlValue to_sql(const std::optional<T>& value) {
        return value ? SqlColumn<T>::to_sql(*value) : SqlValue{};
    }

    static std::optional<T> from_sql(const SqlValue& value) {
        if (std::holds_alternative<std::monostate>(value)) {
            return std::nullopt;
        }
        return SqlColumn<T>::from_sql(value);
    }
};

// These own no text, so they serve as parameters only.

template <class T>
    requires std::same_as<T, std::string_view> || std::same_as<T, const char*>
struct SqlColumn<T> {
    static SqlValue to_sql(T value) { return std::string{value}; }
};

template <>
struct SqlColumn<std::nullopt_t> {
    static SqlValue to_sql(std::nullopt_t /*null*/) { return {}; }
};

} // namespace serial_router
