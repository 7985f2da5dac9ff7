#pragma once

#include <serial_router/detail/key_calls.hpp>
#include <serial_router/detail/scheduler.hpp>
#include <serial_router/key_list.hpp>
#include <serial_router/results.hpp>

#include <memory>
#include <utility>

namespace serial_router::detail {

template <class Key>
class BeginWrite;

/// A guard's hold on its keys. Dropped while open, it leaves them in doubt.
template <class Key>
class Hold {
public:
    Hold() = default;
    explicit Hold(Scheduler& owner)
        : scheduler(owner.shared_from_this()), keys(std::make_shared<HeldKeys<Key>>()) {}
    Hold(Hold&&) noexcept = default;
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    Hold& operator=(Hold&& other) noexcept {
        const Hold old(std::move(*this));
        scheduler = std::move(other.scheduler);
        keys = std::move(other.keys);
        return *this;
    }

    ~Hold() {
        struct Abandon final : GuardCall<Key> {
            using GuardCall<Key>::GuardCall;
            void deliver() noexcept override { this->release(); }
        };
        if (keys) {
            auto* call = new Abandon(Call::Kind::end_hold); // NOLINT(*-exception-at-new)
            call->guard = std::move(keys);
            call->effect = Effect::in_doubt;
            scheduler->push(*call);
            scheduler->run_rounds();
        }
    }

    std::shared_ptr<Scheduler> scheduler;
    std::shared_ptr<HeldKeys<Key>> keys; ///< Null once it has ended.
};

template <class Key>
struct AddKeys : GuardCall<Key> {
    using Result = WriteResult<void>;

    AddKeys(std::shared_ptr<HeldKeys<Key>> held, KeyList<Key> list)
        : GuardCall<Key>(Call::Kind::hold) {
        this->guard = std::move(held);
        this->storage = make_slots(std::move(list));
        this->slots = this->storage;
    }

    Result take_result() { return {this->invalidation_pending}; }
};

template <class Key>
struct EndHold : GuardCall<Key> {
    using Result = WriteResult<void>;

    EndHold(Hold<Key> hold, Effect outcome) noexcept : GuardCall<Key>(Call::Kind::end_hold) {
        this->guard = std::move(hold.keys);
        this->effect = outcome;
    }

    Result take_result() { return {this->invalidation_pending}; }
};

} // namespace serial_router::detail
