#pragma once

#include <serial_router/adapter_context.hpp>
#include <serial_router/cache.hpp>
#include <serial_router/detail/adapter_traits.hpp>
#include <serial_router/detail/awaited.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace serial_router::testing::detail {

/// One of the two callers of an adapter. Each is used by one thread at a time.
enum class Caller : std::uint8_t { first, second };

/// The adapter that a `Source` is, or makes when it is called.
template <class Source>
struct AdapterOf : std::remove_cvref<Source> {};

template <std::invocable Source>
struct AdapterOf<Source> : std::invoke_result<Source> {};

/// Hosts an adapter as a router does, and turns its awaitable members into blocking calls.
template <class Adapter>
class AdapterHost {
public:
    template <class Source>
    explicit AdapterHost(std::in_place_t /*tag*/, Source&& source) {
        if constexpr (std::invocable<Source>) {
            for (auto& adapter : adapters_) {
                // NOLINTNEXTLINE(modernize-make-shared): that would move the adapter.
                adapter.reset(new Adapter(source()));
            }
        } else {
            static_assert(serial_router::detail::ThreadSafe<Adapter> || InProcess<Adapter>,
                          "serial_router: declare thread_safe = true, or pass a function that "
                          "makes the adapter");
            if constexpr (std::is_lvalue_reference_v<Source>) {
                adapters_.fill(std::shared_ptr<Adapter>(std::shared_ptr<void>{}, &source));
            } else {
                adapters_.fill(std::make_shared<Adapter>(std::forward<Source>(source)));
            }
        }
        if constexpr (serial_router::detail::Attaches<Adapter>) {
            const AdapterContext context{context_.get_executor(), std::chrono::minutes{3},
                                         std::chrono::minutes{1}, [](const Event& /*event*/) {}};
            for_each_adapter([&](Adapter& adapter) { adapter.attach(context); });
        }
        for (auto& runner : runners_) {
            runner = std::async(std::launch::async, [this] { context_.run(); });
        }
    }

    AdapterHost(const AdapterHost&) = delete;
    AdapterHost& operator=(const AdapterHost&) = delete;
    ~AdapterHost() { context_.stop(); }

    /// What `member(adapter)` gives, once it has finished.
    template <std::invocable<Adapter&> Member>
    auto call(Caller caller, const Member& member) {
        Adapter& adapter = *adapters_.at(static_cast<std::size_t>(caller));
        if constexpr (serial_router::detail::Awaitable<decltype(member(adapter))>) {
            const auto start = [&] { return member(adapter); };
            return boost::asio::co_spawn(context_, start, boost::asio::use_future).get();
        } else {
            return member(adapter);
        }
    }

    /// Detaches the adapter, and says whether its executor then ran out of work in time.
    [[nodiscard]] bool detach(std::chrono::milliseconds patience) {
        if constexpr (serial_router::detail::Detaches<Adapter>) {
            for_each_adapter([](Adapter& adapter) { adapter.detach(); });
        }
        work_.reset();
        return runners_.front().wait_for(patience) == std::future_status::ready;
    }

private:
    void for_each_adapter(const auto& visit) {
        visit(*adapters_.front());
        if (adapters_.back() != adapters_.front()) {
            visit(*adapters_.back());
        }
    }

    boost::asio::io_context context_;
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{
        context_.get_executor()};
    std::array<std::shared_ptr<Adapter>, 2> adapters_;
    /// One may be held up by the first caller's callback while the other serves the second.
    std::array<std::future<void>, 2> runners_;
};

} // namespace serial_router::testing::detail
