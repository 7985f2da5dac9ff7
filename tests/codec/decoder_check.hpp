#pragma once

#include "sample_types.hpp"

#include <serial_router/adapters/detail/redis/entry_format.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace samples {

struct Verdict {
    std::size_t accepted = 0;
    std::size_t misread = 0; ///< Accepted, although the value encodes to other bytes.
};

template <class Value>
void check_decoder(std::string_view bytes, Verdict& verdict) {
    namespace redis = sr::detail::redis;
    if (const auto value = sr::Codec<Value>::decode(bytes)) {
        ++verdict.accepted;
        verdict.misread += encoded(*value) == bytes ? 0U : 1U;
    }
    if (const auto entry = redis::decode_body<Value>(bytes)) {
        std::string body;
        ++verdict.accepted;
        verdict.misread +=
            redis::append_body(*entry, bytes.size(), body) && body == bytes ? 0U : 1U;
    }
}

/// Gives `bytes` to every parser of what Redis sends.
[[nodiscard]] inline Verdict check_decoders(std::string_view bytes) {
    namespace redis = sr::detail::redis;
    Verdict verdict;
    check_decoder<Everything>(bytes, verdict);
    check_decoder<std::vector<std::vector<std::optional<Product>>>>(bytes, verdict);
    check_decoder<std::string>(bytes, verdict);

    const redis::ServerInfo info(bytes);
    if (redis::classify(bytes, info.epoch().value_or(redis::Epoch{})) == redis::Holding::entry) {
        check_decoder<Everything>(bytes.substr(redis::entry_head_size), verdict);
    }
    verdict.accepted += info.is_primary() || !info.unsafe_policy().empty() ? 1U : 0U;
    return verdict;
}

} // namespace samples
