#pragma once

#include <serial_router/detail/function_write.hpp>
#include <serial_router/detail/key_calls.hpp>
#include <serial_router/key_list.hpp>
#include <serial_router/results.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// One class for each of the router's calls: its arguments, and its result.

namespace serial_router::detail {

template <class Key, class Value, Call::Kind ReadKind>
class ReadOne : public ReadCall<Key, Value> {
public:
    using Result = std::optional<Value>;

    explicit ReadOne(Key key) : ReadCall<Key, Value>(ReadKind), slot_(std::move(key)) {
        this->slots = {&slot_, 1};
        this->rows = {&row_, 1};
        this->takes_shared_row = true;
    }

    template <class Owner>
        requires(ReadKind == Call::Kind::read)
    [[nodiscard]] static auto quick_result(Owner& owner, const Key& key) {
        return owner.quick_hit(key);
    }

    Result take_result() { return this->shared_row ? Result(*this->shared_row) : std::move(row_); }

private:
    Slot<Key> slot_;
    Result row_;
};

template <class Key, class Value>
class ReadMany : public ReadCall<Key, Value> {
public:
    using Result = std::vector<std::optional<Value>>;
    static constexpr bool takes_owner = true;

    template <class Owner>
    ReadMany(Owner& owner, KeyList<Key> list)
        : ReadCall<Key, Value>(Call::Kind::read), rows_(list.keys.size()) {
        for (std::size_t i = 0; i < rows_.size(); ++i) {
            if (auto entry = owner.quick_hit(list.keys[i])) {
                replace(rows_[i], std::move(entry->value));
            } else {
                misses_.reserve(misses_.empty() ? rows_.size() - i : 0);
                misses_.emplace_back(std::move(list.keys[i]), i);
            }
        }
        this->slots = misses_;
        this->rows = rows_;
    }

    Result take_result() { return std::move(rows_); }

private:
    Result rows_;
    std::vector<Slot<Key>> misses_;
};

/// `put` and `erase`.
template <class Key, class Value>
class SetRow : public WriteCall<Key, Value> {
public:
    using Result = WriteResult<void>;

    SetRow(Key key, std::optional<Value> value)
        : WriteCall<Key, Value>(WriteCall<Key, Value>::Form::set), slot_(std::move(key)) {
        this->slots = {&slot_, 1};
        replace(this->row, std::move(value));
    }

    Result take_result() { return {this->invalidation_pending}; }

private:
    Slot<Key> slot_;
};

/// `Function` is a reference for a blocking call, which keeps the function on its own stack.
template <class Key, class Value, class Function>
class UpdateRow : public WriteCall<Key, Value> {
    static_assert(std::is_constructible_v<std::optional<Value>,
                                          std::invoke_result_t<Function&, std::optional<Value>>>,
                  "serial_router: update's function must return the new value, or std::nullopt to "
                  "erase the row");

public:
    using Result = WriteResult<std::optional<Value>>;

    UpdateRow(Key key, Function function)
        : WriteCall<Key, Value>(WriteCall<Key, Value>::Form::update), slot_(std::move(key)),
          function_(std::forward<Function>(function)) {
        this->slots = {&slot_, 1};
        this->borrows_caller = std::is_reference_v<Function>;
    }

    void compute(const std::optional<Value>& current) override {
        replace(this->row,
                std::optional<Value>(std::invoke(function_, std::optional<Value>(current))));
    }

    Result take_result() { return {std::move(this->row), this->invalidation_pending}; }

private:
    Slot<Key> slot_;
    Function function_;
};

template <class Function, class S>
using FunctionReturn = std::remove_cvref_t<std::invoke_result_t<Function&, WriteTarget<S>&>>;

template <class Function, class S>
using FunctionResult = WriteResult<AwaitedResult<FunctionReturn<Function, S>>>;

template <class Key, Store<Key> S, class Function>
class RunFunction : public FunctionWrite<Key, S> {
    using Form = typename FunctionWrite<Key, S>::Form;
    using Returned = AwaitedResult<FunctionReturn<Function, S>>;
    static constexpr bool awaits = Awaitable<FunctionReturn<Function, S>>;
    static_assert(!awaits || (!Transacts<S> && store_members<S, Key>().awaitable),
                  "serial_router: write's function may return an awaitable only on a Store that "
                  "has awaitable members and no transact");

public:
    using Result = WriteResult<Returned>;

    RunFunction(KeyList<Key> list, Function function)
        : FunctionWrite<Key, S>(awaits ? Form::awaitable_function : Form::blocking_function),
          slots_(make_slots(std::move(list))), function_(std::forward<Function>(function)) {
        this->slots = slots_;
        this->borrows_caller = std::is_reference_v<Function>;
    }

    void run(WriteTarget<S>& target) override {
        if constexpr (!awaits && std::is_void_v<Returned>) {
            std::invoke(function_, target);
        } else if constexpr (!awaits) {
            returned_.emplace(std::invoke(function_, target));
        }
    }

    boost::asio::awaitable<void> start(WriteTarget<S>& target) override {
        if constexpr (!awaits) {
            return {};
        } else if constexpr (std::is_void_v<Returned>) {
            return std::invoke(function_, target);
        } else {
            return collect(target);
        }
    }

    Result take_result() {
        if constexpr (std::is_void_v<Returned>) {
            return {this->invalidation_pending};
        } else {
            return {std::move(returned_).value(), this->invalidation_pending};
        }
    }

private:
    boost::asio::awaitable<void> collect(WriteTarget<S>& target) {
        returned_.emplace(co_await std::invoke(function_, target));
    }

    std::vector<Slot<Key>> slots_;
    Function function_;
    std::optional<std::conditional_t<std::is_void_v<Returned>, std::monostate, Returned>> returned_;
};

template <class Key>
class Invalidate : public KeyCall<Key> {
public:
    using Result = WriteResult<void>;

    explicit Invalidate(KeyList<Key> list, bool from_relay = false)
        : KeyCall<Key>(Call::Kind::invalidate), slots_(make_slots(std::move(list))) {
        this->slots = slots_;
        this->relayed = from_relay;
    }

    Result take_result() { return {this->invalidation_pending}; }

private:
    std::vector<Slot<Key>> slots_;
};

template <class Key, class Value>
struct InvalidateAll : Errand<Key, Value> {
    using Result = WriteResult<void>;

    InvalidateAll() : Errand<Key, Value>(Step::clear, std::nullopt) {}

    Result take_result() { return {this->invalidation_pending}; }
};

template <class Key>
struct Close : CloseCall<Key> {
    using Result = CloseReport<Key>;

    Result take_result() { return std::move(this->report); }
};

} // namespace serial_router::detail
