#pragma once

#include <serial_router/adapters/detail/redis/entry_format.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

using Clock = std::chrono::steady_clock;

/// The reply to INFO: lines of `name:value`.
class ServerInfo {
public:
    explicit ServerInfo(std::string_view text) noexcept : text_(text) {}

    [[nodiscard]] bool is_primary() const { return field("\nrole:") == "master"; }

    [[nodiscard]] std::optional<Epoch> epoch() const {
        const std::string_view id = field("\nmaster_replid:");
        if (id.size() < epoch_size) {
            return std::nullopt;
        }
        Epoch epoch{};
        std::copy_n(id.begin(), epoch_size, epoch.begin());
        return epoch;
    }

    /// The eviction policy, if it can drop marks. All but one can, since every key has an expiry.
    [[nodiscard]] std::string_view unsafe_policy() const {
        const std::string_view policy = field("\nmaxmemory_policy:");
        return policy == "noeviction" || field("\nmaxmemory:") == "0" ? "" : policy;
    }

private:
    [[nodiscard]] std::string_view field(std::string_view label) const {
        const std::size_t start = text_.find(label);
        if (start == std::string_view::npos) {
            return {};
        }
        const std::string_view rest = text_.substr(start + label.size());
        return rest.substr(0, rest.find('\r'));
    }

    std::string_view text_;
};

/// Decides when a read needs an INFO behind it.
///
/// A server can be demoted, or take on another's data, while a connection stays up, and MGET does
/// not tell. An INFO behind the MGET does: a primary whose replication id is the entry's epoch has
/// been a primary ever since that entry was written. But it costs the server ten GETs, so one INFO
/// also vouches for replies that arrive within `term` of its being *sent*. In return, a connection
/// is not used until `term` after it found a primary, so no write through a successor can begin
/// while a reader still trusts the predecessor.
class EpochTrust {
public:
    static constexpr std::chrono::microseconds term{2'000};

    void confirm(const Epoch& epoch, Clock::time_point asked) noexcept {
        epoch_ = epoch;
        until_ = asked + term;
    }

    void note_round_trip(Clock::duration taken) noexcept { round_trip_ = taken; }

    /// Whether the reply to a read that is sent now is likely to arrive in time.
    [[nodiscard]] bool will_last(Clock::time_point now) const noexcept {
        return now + (2 * round_trip_) + (term / 4) < until_;
    }

    [[nodiscard]] bool lasts(Clock::time_point now) const noexcept { return now < until_; }
    [[nodiscard]] const Epoch& epoch() const noexcept { return epoch_; }

private:
    Epoch epoch_{};
    Clock::time_point until_ = Clock::time_point::min();
    Clock::duration round_trip_{};
};

} // namespace serial_router::detail::redis
