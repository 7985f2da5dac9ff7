#pragma once

#include <serial_router/adapters/detail/redis/byte_list.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/shared_cache.hpp>

#include <boost/endian/buffers.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

class Attachment;
struct Call;

/// Stands in for "never", so that every key has an expiry and no clock overflows.
inline constexpr std::chrono::milliseconds longest_time = std::chrono::days{30};

[[nodiscard]] inline std::string ttl_text(std::chrono::milliseconds ttl) {
    return std::to_string(std::clamp(ttl, std::chrono::milliseconds{1}, longest_time).count());
}

/// What is done to each key, and the arguments that each has.
enum class Verb : std::uint8_t {
    read,
    lease,     ///< Token. Places it only on a key that holds nothing; answers what it holds.
    take_over, ///< Token. Places it over anything but a lease or marks.
    renew,     ///< Token.
    release,   ///< Token.
    fill,      ///< Token, ttl, and the body, empty to keep nothing.
    mark,      ///< Token.
    unmark,    ///< Token.
    erase,
    scan, ///< The one "key" is a pattern. Cursor.
};

/// These drop whatever a key holds. The others deal in the entries and leases of one epoch.
[[nodiscard]] inline bool drops_entry(Verb verb) noexcept {
    return verb == Verb::mark || verb == Verb::unmark || verb == Verb::erase;
}

[[nodiscard]] inline bool has_results(Verb verb) noexcept {
    return verb == Verb::read || verb == Verb::lease || verb == Verb::take_over ||
           verb == Verb::fill;
}

struct Answer {
    enum class Kind : std::uint8_t {
        none, ///< Nothing that can be used: the key is migrating, or its epoch has just ended.
        null,
        text,
        obstructed, ///< The key is of another type, or the server is full. `text` says which.
        failed,
    };

    Kind kind = Kind::none;
    std::string_view text;
    const Call* call = nullptr;         ///< The one that brought it.
    std::chrono::milliseconds ttl = {}; ///< What was left of the key's life, for a near cache.
};

/// One step for a batch of keys, its *rows*, wherever they live. The dispatcher has it to itself
/// from when it is sent; the caller gets it back only if it is not failed as a whole.
struct Operation {
    explicit Operation(Verb what) noexcept : verb(what) {}

    void push_token(const ClaimId& token) {
        using Half = boost::endian::little_uint64_buf_t;
        const std::array halves{Half(token.router), Half(token.serial)};
        std::array<char, sizeof(halves)> bytes{};
        std::memcpy(bytes.data(), halves.data(), bytes.size());
        arguments.push({bytes.data(), bytes.size()});
    }

    Verb verb;
    ByteList keys;
    ByteList arguments;
    std::string ttl; ///< For every row, where the verb needs one.
    /// So many first rows of a read only ask for a sign of life from their key's server.
    std::size_t checks = 0;
    /// For a scan of a cluster: the node, none for the first, and then the one after it.
    std::string node;
    std::string next_node;

    std::shared_ptr<Attachment> caller;
    Clock::time_point started;
    Clock::time_point deadline; ///< May be set beforehand, to that of an earlier step.
    std::uint64_t tick = 0;     ///< The tracker's, before anything was sent.
    std::size_t open_calls = 0;

    std::vector<Answer> answers;
    std::vector<std::shared_ptr<const Call>> answered_calls; ///< They own the answers' text.
    std::exception_ptr failure;                              ///< Of the first row that failed.
};

using OperationPtr = std::shared_ptr<Operation>;

} // namespace serial_router::detail::redis
