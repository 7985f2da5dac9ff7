#pragma once

#include <serial_router/deadline.hpp>
#include <serial_router/detail/adapter_source.hpp>
#include <serial_router/detail/async_call.hpp>
#include <serial_router/detail/blocking_call.hpp>
#include <serial_router/detail/check_adapters.hpp>
#include <serial_router/detail/operations.hpp>
#include <serial_router/detail/runtime.hpp>
#include <serial_router/key_list.hpp>
#include <serial_router/options.hpp>
#include <serial_router/results.hpp>
#include <serial_router/stats.hpp>
#include <serial_router/write_guard.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace serial_router {

class Audit;
class Relay;

/// Stands between a service, its store and its cache, so that reads are never stale.
///
/// Every call is thread-safe. Writes to a key apply in the order in which they were submitted, and
/// a read sees every write submitted before it, unless it has waited `Options::read_wait`.
///
/// A call throws the store's own exception, or an `Error`. Each has an `async_` twin, which owns
/// its arguments and completes with `(std::exception_ptr, result)` on the handler's executor, never
/// inline. A write can be cancelled until it starts in the store.
template <class Key, class StoreType, class CacheType>
class SerialRouter {
    using S = detail::Unwrapped<StoreType>;
    using C = detail::Unwrapped<CacheType>;
    static_assert(detail::check_adapters<Key, S, C>(), "serial_router: see the error above");

public:
    using key_type = Key;
    using value_type = typename S::value_type;
    using executor_type = boost::asio::any_io_executor;
    /// A row, or its absence.
    using Row = std::optional<value_type>;

    /// Runs on threads of its own. `store` and `cache` are each a value, a `std::shared_ptr`, a
    /// `std::ref` or a `per_worker`.
    SerialRouter(detail::AdapterSource<S> store, detail::AdapterSource<C> cache,
                 const Options& options = {})
        : runtime_(Runtime::create({}, std::move(store), std::move(cache), options)) {}

    /// Runs awaitable adapters, and handlers that have no executor, on `executor`. Timers and
    /// blocking adapters still have threads of their own.
    SerialRouter(const executor_type& executor, detail::AdapterSource<S> store,
                 detail::AdapterSource<C> cache, const Options& options = {})
        : runtime_(Runtime::create(executor, std::move(store), std::move(cache), options)) {}

    SerialRouter(const SerialRouter&) = delete;
    SerialRouter& operator=(const SerialRouter&) = delete;

    /// Closes, and destroys the adapters. On a thread that the closing needs, work in progress
    /// finishes in the background instead. Work that waits for the caller's executor is abandoned
    /// if that has stopped, or after `Options::timeout`.
    ~SerialRouter() { runtime_->retire(); }

    [[nodiscard]] executor_type get_executor() const noexcept { return runtime_->executor(); }

    /// Reads through the cache. "No row" is cached too.
    Row get(const Key& key, Deadline deadline = {}) {
        if (auto entry = runtime_->quick_hit(key)) [[likely]] {
            return std::move(entry->value);
        }
        return call<Get>(deadline, key);
    }

    /// Results in the order of `keys`, which may repeat. Not a snapshot. Fails whole.
    std::vector<Row> get_many(KeyList<Key> keys, Deadline deadline = {}) {
        return call<GetMany>(deadline, *runtime_, std::move(keys));
    }

    /// Drops the cached entry and reads the row again. It never shares an earlier load.
    Row refresh(Key key, Deadline deadline = {}) { return call<Refresh>(deadline, std::move(key)); }

    WriteResult<void> put(Key key, value_type value, Deadline deadline = {}) {
        check_put();
        return call<Set>(deadline, std::move(key), Row(std::in_place, std::move(value)));
    }

    WriteResult<void> erase(Key key, Deadline deadline = {}) {
        check_erase();
        return call<Set>(deadline, std::move(key), Row());
    }

    /// Atomically replaces the row by `function(row)`, and returns the new row. `function` may run
    /// again after a conflict. If it throws, this update alone is refused with that exception.
    template <std::invocable<Row> Function>
    WriteResult<Row> update(Key key, Function function, Deadline deadline = {}) {
        check_update();
        return call<Update<Function&>>(deadline, std::move(key), function);
    }

    /// Runs `function(store)` as a write to `keys`: at most once, and never in a group. On a Store
    /// with `transact`, it gets a transaction in place of the store. It must change no cached row
    /// but those of `keys`.
    template <std::invocable<detail::WriteTarget<S>&> Function>
    auto write(KeyList<Key> keys, Function function, Deadline deadline = {}) {
        return call<Run<Function&>>(deadline, some(std::move(keys)), function);
    }

    /// Marks `keys` for a transaction that the caller owns.
    WriteGuard<Key> begin_write(KeyList<Key> keys, Deadline deadline = {}) {
        return call<detail::BeginWrite<Key>>(deadline, *runtime_, std::move(keys));
    }

    /// Says that the rows were changed by other means.
    WriteResult<void> invalidate(KeyList<Key> keys, Deadline deadline = {}) {
        return call<detail::Invalidate<Key>>(deadline, std::move(keys));
    }

    /// Says that any row may have been changed by other means. This router's reads go to the store
    /// until the cache has been cleared.
    WriteResult<void> invalidate_all(Deadline deadline = {}) {
        check_clear();
        return call<detail::InvalidateAll<Key, value_type>>(deadline);
    }

    /// Refuses new calls, finishes those accepted, and delivers the deletes that are owed. With a
    /// deadline it keeps retrying them, and waits for open guards, until then; calls still waiting
    /// at that point fail. Without one it waits for every call, and tries each delete once more.
    CloseReport<Key> close(Deadline deadline = {}) { return call<detail::Close<Key>>(deadline); }

    [[nodiscard]] Stats stats() const { return runtime_->stats(); }

    /// Applies to writes that have not yet been marked.
    void set_on_cache_down(OnCacheDown policy) {
        runtime_->adjust([policy](auto& engine) { engine.set_on_cache_down(policy); });
    }

    /// While set, reads go to the store and fill nothing. Writes still mark and delete, so it can
    /// be unset at any time.
    void bypass_cache(bool bypass) {
        runtime_->adjust([bypass](auto& engine) { engine.bypass_cache(bypass); });
    }

    template <detail::TokenFor<Row> Token>
    auto async_get(Key key, Deadline deadline, Token&& token) {
        return start<Get>(deadline, std::forward<Token>(token), std::move(key));
    }

    template <detail::TokenFor<std::vector<Row>> Token>
    auto async_get_many(KeyList<Key> keys, Deadline deadline, Token&& token) {
        return start<GetMany>(deadline, std::forward<Token>(token), std::move(keys));
    }

    template <detail::TokenFor<Row> Token>
    auto async_refresh(Key key, Deadline deadline, Token&& token) {
        return start<Refresh>(deadline, std::forward<Token>(token), std::move(key));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_put(Key key, value_type value, Deadline deadline, Token&& token) {
        check_put();
        return start<Set>(deadline, std::forward<Token>(token), std::move(key),
                          Row(std::in_place, std::move(value)));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_erase(Key key, Deadline deadline, Token&& token) {
        check_erase();
        return start<Set>(deadline, std::forward<Token>(token), std::move(key), Row());
    }

    template <std::invocable<Row> Function, detail::TokenFor<WriteResult<Row>> Token>
    auto async_update(Key key, Function function, Deadline deadline, Token&& token) {
        check_update();
        return start<Update<Function>>(deadline, std::forward<Token>(token), std::move(key),
                                       std::move(function));
    }

    template <std::invocable<detail::WriteTarget<S>&> Function,
              detail::TokenFor<detail::FunctionResult<Function, S>> Token>
    auto async_write(KeyList<Key> keys, Function function, Deadline deadline, Token&& token) {
        return start<Run<Function>>(deadline, std::forward<Token>(token), some(std::move(keys)),
                                    std::move(function));
    }

    template <detail::TokenFor<WriteGuard<Key>> Token>
    auto async_begin_write(KeyList<Key> keys, Deadline deadline, Token&& token) {
        return start<detail::BeginWrite<Key>>(deadline, std::forward<Token>(token),
                                              std::move(keys));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_invalidate(KeyList<Key> keys, Deadline deadline, Token&& token) {
        return start<detail::Invalidate<Key>>(deadline, std::forward<Token>(token),
                                              std::move(keys));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_invalidate_all(Deadline deadline, Token&& token) {
        check_clear();
        return start<detail::InvalidateAll<Key, value_type>>(deadline, std::forward<Token>(token));
    }

    template <detail::TokenFor<CloseReport<Key>> Token>
    auto async_close(Deadline deadline, Token&& token) {
        return start<detail::Close<Key>>(deadline, std::forward<Token>(token));
    }

    // The same, with the default deadline.

    template <detail::TokenFor<Row> Token>
    auto async_get(Key key, Token&& token) {
        return async_get(std::move(key), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<std::vector<Row>> Token>
    auto async_get_many(KeyList<Key> keys, Token&& token) {
        return async_get_many(std::move(keys), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<Row> Token>
    auto async_refresh(Key key, Token&& token) {
        return async_refresh(std::move(key), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_put(Key key, value_type value, Token&& token) {
        return async_put(std::move(key), std::move(value), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_erase(Key key, Token&& token) {
        return async_erase(std::move(key), {}, std::forward<Token>(token));
    }

    template <std::invocable<Row> Function, detail::TokenFor<WriteResult<Row>> Token>
    auto async_update(Key key, Function function, Token&& token) {
        return async_update(std::move(key), std::move(function), {}, std::forward<Token>(token));
    }

    template <std::invocable<detail::WriteTarget<S>&> Function,
              detail::TokenFor<detail::FunctionResult<Function, S>> Token>
    auto async_write(KeyList<Key> keys, Function function, Token&& token) {
        return async_write(std::move(keys), std::move(function), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<WriteGuard<Key>> Token>
    auto async_begin_write(KeyList<Key> keys, Token&& token) {
        return async_begin_write(std::move(keys), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_invalidate(KeyList<Key> keys, Token&& token) {
        return async_invalidate(std::move(keys), {}, std::forward<Token>(token));
    }

    template <detail::TokenFor<WriteResult<void>> Token>
    auto async_invalidate_all(Token&& token) {
        return async_invalidate_all({}, std::forward<Token>(token));
    }

    template <detail::TokenFor<CloseReport<Key>> Token>
    auto async_close(Token&& token) {
        return async_close({}, std::forward<Token>(token));
    }

private:
    friend class Audit;
    friend class Relay;

    using Runtime = detail::Runtime<Key, S, C>;
    using Get = detail::ReadOne<Key, value_type, detail::Call::Kind::read>;
    using Refresh = detail::ReadOne<Key, value_type, detail::Call::Kind::refresh>;
    using GetMany = detail::ReadMany<Key, value_type>;
    using Set = detail::SetRow<Key, value_type>;
    template <class Function>
    using Update = detail::UpdateRow<Key, value_type, Function>;
    template <class Function>
    using Run = detail::RunFunction<Key, S, Function>;

    static constexpr bool atomic_store = Modifies<S, Key> || CommitsGroups<S, Key>;

    static void check_put() {
        static_assert(Saves<S, Key> || atomic_store,
                      "serial_router: put needs a Store with save(key, value)");
    }

    static void check_erase() {
        static_assert(Erases<S, Key> || atomic_store,
                      "serial_router: erase needs a Store with erase(key)");
    }

    static void check_update() {
        static_assert(atomic_store || InProcess<C>,
                      "serial_router: update needs a Store with modify(key, change) unless the "
                      "cache is in_process, or two instances could lose each other's updates");
        static_assert(atomic_store || Saves<S, Key>,
                      "serial_router: update needs a Store with save or modify");
    }

    static void check_clear() {
        static_assert(Clears<C>,
                      "serial_router: invalidate_all and Relay need a Cache with clear()");
    }

    static KeyList<Key> some(KeyList<Key> list) {
        if (list.keys.empty()) {
            throw std::invalid_argument("serial_router: write needs at least one key");
        }
        return list;
    }

    template <detail::Operation Op, class... Args>
    typename Op::Result call(const Deadline& deadline, Args&&... args) {
        return detail::call_blocking<Op>(*runtime_, deadline, std::forward<Args>(args)...);
    }

    template <detail::Operation Op, class Token, class... Args>
    auto start(const Deadline& deadline, Token&& token, Args&&... args) {
        return detail::call_async<Op>(runtime_, deadline, std::forward<Token>(token),
                                      std::forward<Args>(args)...);
    }

    std::shared_ptr<Runtime> runtime_;
};

} // namespace serial_router
