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

    /// The start of the replication id.
    [[nodiscard]] std::optional<Epoch> epoch() const {
        const std::string_view id = field("\nmaster_replid:");
        if (id.size() < epoch_size) {
            return std::nullopt;
        }
        Epoch epoch{};
        std::copy_n(id.begin(), epoch_size, epoch.begin());
        return epoch;
    }

    /// For the reply to CLUSTER INFO. A node that is cut off from most primaries is not.
    [[nodiscard]] bool is_in_working_cluster() const { return field("cluster_state:") == "ok"; }

    /// For the reply to CLUSTER INFO. An entry that migrates to another node is void there, but
    /// could come back with its slot after that node has lost its delete. A node raises its
    /// configuration epoch to take a slot back, so that is made part of its epoch.
    [[nodiscard]] Epoch with_configuration(Epoch epoch) const {
        const std::string_view digits = field("\ncluster_my_epoch:");
        for (std::size_t i = 0; i < std::min(digits.size(), epoch_size); ++i) {
            epoch[i] = static_cast<char>(epoch[i] ^ digits[i]);
        }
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

/// Decides when a call needs an INFO behind it.
///
/// A server can be demoted, or take on another's data, while a connection stays up, and replies do
/// not tell. An INFO behind a command does: a primary whose replication id is an entry's epoch has
/// been a primary ever since that entry was written. But it costs the server ten GETs, so one INFO
/// also vouches for replies that arrive within `term` of its being *sent*. In return, a connection
/// is not used until `term` after it found a primary, so no write through a successor can begin
/// while anybody still trusts the predecessor.
class EpochTrust {
public:
    static constexpr std::chrono::milliseconds term{10};

    void note_question(Clock::time_point asked) noexcept { expected_until_ = asked + term; }

    void confirm(const Epoch& epoch, Clock::time_point asked) noexcept {
        epoch_ = epoch;
        until_ = asked < revoked_at_ ? Clock::time_point::min() : asked + term;
    }

    /// The epoch may have changed by `now`, so earlier questions vouch for no later reply.
    void revoke(Clock::time_point now) noexcept {
        revoked_at_ = now;
        until_ = expected_until_ = Clock::time_point::min();
    }

    void note_round_trip(Clock::duration taken) noexcept { round_trip_ = taken; }

    /// Whether the reply to a call that is sent now is likely to arrive in time.
    [[nodiscard]] bool will_last(Clock::time_point now) const noexcept {
        return now + (2 * round_trip_) + (term / 10) < expected_until_;
    }

    [[nodiscard]] bool lasts(Clock::time_point now) const noexcept { return now < until_; }
    [[nodiscard]] const Epoch& epoch() const noexcept { return epoch_; }

private:
    Epoch epoch_{};
    Clock::time_point until_ = Clock::time_point::min();
    Clock::time_point expected_until_ = Clock::time_point::min();
    Clock::time_point revoked_at_ = Clock::time_point::min();
    Clock::duration round_trip_{};
};

} // namespace serial_router::detail::redis
