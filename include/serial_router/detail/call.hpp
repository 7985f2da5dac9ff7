#pragma once

#include <serial_router/detail/linked_list.hpp>
#include <serial_router/detail/time.hpp>

#include <boost/intrusive/set_hook.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>

namespace serial_router::detail {

/// Anything that is sent to the engine.
struct Message {
    enum class Type : std::uint8_t { call, cancellation, finished_job };

    explicit Message(Type message_type) noexcept : type(message_type) {}

    Message* next = nullptr;
    Type type;
};

using TimerLink =
    boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                    boost::intrusive::optimize_size<true>>;

struct ByArrival;

/// One request of a user. Once it is submitted, only the engine touches its public fields, until
/// the engine answers it.
///
/// It starts with one reference, which passes to the engine and from there to the answer. A write
/// that is answered before it has finished has a second, so the work outlives its caller.
class Call : public Message, public Link<ByArrival>, public TimerLink {
public:
    enum class Kind : std::uint8_t {
        read,
        refresh,
        write,
        invalidate,
        hold,
        end_hold,
        errand,
        close
    };

    enum class Phase : std::uint8_t {
        queued,
        marking,
        ready,    ///< Marked, and waiting for a job.
        running,  ///< Part of a job that is out.
        deleting, ///< Committed, and waiting for the delete.
    };

    struct Cancellation : Message {
        explicit Cancellation(Call& target) noexcept : Message(Type::cancellation), call(&target) {}
        Call* call; ///< Carries a reference.
    };

    /// Identifies a handler's executor, so that answers bound for the same one travel together.
    struct Destination {
        const void* type = nullptr;
        const void* executor = nullptr;
    };

    explicit Call(Kind call_kind) noexcept : Message(Type::call), kind(call_kind) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    virtual ~Call() = default;

    [[nodiscard]] bool reads() const noexcept {
        return kind == Kind::read || kind == Kind::refresh;
    }

    /// Sends this answer, and those chained to it through `next`, to the caller.
    virtual void deliver() noexcept = 0;

    [[nodiscard]] virtual Destination destination() const noexcept { return {}; }
    [[nodiscard]] virtual bool goes_to(Destination /*other*/) const noexcept { return false; }

    /// The execution context of its handler, if it has one.
    [[nodiscard]] virtual const void* handler_context() const noexcept { return nullptr; }

    /// Runs the handler, or only destroys it, and gives up the answer's reference.
    virtual void complete(bool /*invoke*/) { release(); }

    void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }

    void release() noexcept {
        // A sole owner races with nobody, and skips the locked instruction.
        if (references_.load(std::memory_order_acquire) == 1 ||
            references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
            delete this;
        }
    }

    Kind kind;
    Phase phase = Phase::queued;
    bool answered = false;
    bool invalidation_pending = false;
    std::optional<TimePoint> deadline;
    TimePoint accepted_at;
    TimePoint due;
    std::size_t weight = 0;  ///< What it counts against `max_pending`.
    std::size_t waiting = 0; ///< Keys that it still waits for, in this phase.
    std::exception_ptr error;
    Cancellation cancellation{*this};

private:
    std::atomic<std::uint32_t> references_{1};
};

} // namespace serial_router::detail
