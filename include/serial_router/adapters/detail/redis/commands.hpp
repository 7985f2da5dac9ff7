#pragma once

#include <serial_router/adapters/detail/redis/byte_list.hpp>
#include <serial_router/adapters/detail/redis/call.hpp>
#include <serial_router/detail/codec/bytes.hpp>
#include <serial_router/shared_cache.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

/// Stands in for "never", so that every key has an expiry and no clock overflows.
inline constexpr std::chrono::milliseconds longest_time = std::chrono::days{30};

[[nodiscard]] inline std::string ttl_text(std::chrono::milliseconds ttl) {
    return std::to_string(std::clamp(ttl, std::chrono::milliseconds{1}, longest_time).count());
}

/// The Redis keys of one call, and the same number of script arguments for each.
struct Batch {
    ByteList keys;
    ByteList arguments;

    void push_token(const Token& token) {
        arguments.push_written([&](std::string& out) {
            codec::append_integer(token.router, out);
            codec::append_integer(token.serial, out);
        });
    }
};

inline void append_views(const ByteList& list, std::size_t first, std::size_t last,
                         std::vector<std::string_view>& views) {
    for (; first < last; ++first) {
        views.push_back(list[first]);
    }
}

/// Room for the framing of one argument, or of a command.
inline constexpr std::size_t framing_size = 16;

[[nodiscard]] inline CallPtr read_call(const ByteList& keys) {
    constexpr std::size_t likely_entry_size = 160;
    constexpr std::size_t other_words = 4;
    std::vector<std::string_view> words;
    words.reserve(keys.size());
    append_views(keys, 0, keys.size(), words);

    auto call = std::make_shared<Call>();
    call->request.reserve(keys.byte_count() + ((keys.size() + other_words) * framing_size));
    call->request.push_range("MGET", words);
    call->reply.reserve(keys.size() + 1, likely_entry_size);
    call->expected_size = keys.size();
    call->needs_epoch = true;
    return call;
}

/// One short step of a walk over the keys. Answers the next cursor, then the keys that match.
[[nodiscard]] inline CallPtr scan_call(std::string_view cursor, std::string_view pattern) {
    auto call = std::make_shared<Call>();
    call->request.push("SCAN", cursor, "MATCH", pattern, "COUNT", "500");
    call->expected_size.reset();
    call->needs_epoch = true; // A replica may lack keys, and must not pass for empty.
    return call;
}

/// Where the command that starts at key `first` ends. One command stays well below what Lua can
/// unpack, and does not hold up the server for long.
[[nodiscard]] inline std::size_t command_end(const Batch& batch, std::size_t first) {
    constexpr std::size_t max_keys = 512;
    constexpr std::size_t enough_bytes = std::size_t{1} << 20U;
    const std::size_t stride = batch.arguments.size() / batch.keys.size();
    const std::size_t limit = std::min(batch.keys.size(), first + max_keys);
    std::size_t last = first;
    for (std::size_t bytes = 0; last < limit && bytes < enough_bytes; ++last) {
        for (std::size_t i = last * stride; i < (last + 1) * stride; ++i) {
            bytes += batch.arguments[i].size();
        }
    }
    return last;
}

/// Runs `script` on the batch, as several commands if it is large. `shared` ends each one's ARGV.
[[nodiscard]] inline CallPtr script_call(std::string_view script, const Batch& batch,
                                         std::initializer_list<std::string_view> shared = {}) {
    const std::size_t word_count = batch.keys.size() + batch.arguments.size() + shared.size() + 2;
    auto call = std::make_shared<Call>();
    call->request.reserve(script.size() + batch.keys.byte_count() + batch.arguments.byte_count() +
                          ((word_count + 1) * framing_size));
    std::vector<std::string_view> words;
    words.reserve(word_count);
    for (std::size_t first = 0; first < batch.keys.size();) {
        const std::size_t stride = batch.arguments.size() / batch.keys.size();
        const std::size_t last = command_end(batch, first);
        const std::string key_count = std::to_string(last - first);
        words.assign({script, key_count});
        append_views(batch.keys, first, last, words);
        append_views(batch.arguments, first * stride, last * stride, words);
        words.insert(words.end(), shared);
        call->request.push_range("EVAL", words);
        first = last;
    }
    return call;
}

} // namespace serial_router::detail::redis
