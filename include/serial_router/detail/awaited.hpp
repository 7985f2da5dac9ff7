#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

// Boost 1.81's awaitable.hpp relies on <utility> having been included.
#include <boost/asio/awaitable.hpp>

namespace serial_router::detail {

template <class Result>
struct Awaited : std::false_type {
    using result = Result;
};

template <class Result>
struct Awaited<boost::asio::awaitable<Result>> : std::true_type {
    using result = Result;
};

template <class Result>
concept Awaitable = Awaited<Result>::value;

/// `T`, for a member that returns either `T` or `asio::awaitable<T>`.
template <class Result>
using AwaitedResult = typename Awaited<Result>::result;

template <class Result, class Wanted>
concept Yields = std::convertible_to<AwaitedResult<Result>, Wanted>;

} // namespace serial_router::detail
