#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/reply.hpp>

#include <boost/crc.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

/// What a cluster says about its slots.
namespace serial_router::detail::redis {

inline constexpr std::size_t slot_count = 16'384;

/// Only for a key whose first braces are empty, as all of a `KeySpace` are.
[[nodiscard]] inline std::size_t slot_of(std::string_view key) noexcept {
    boost::crc_optimal<16, 0x1021> xmodem;
    xmodem.process_bytes(key.data(), key.size());
    return xmodem.checksum() % slot_count;
}

/// `slot_count` or more if the text is no slot.
[[nodiscard]] inline std::size_t parse_slot(std::string_view text) {
    return whole_number<std::size_t>(text).value_or(slot_count);
}

struct Redirect {
    bool for_good; ///< MOVED, and not ASK.
    std::size_t slot;
    Address address;
};

/// Reads an error such as `MOVED 3999 10.0.0.2:6379`.
[[nodiscard]] inline std::optional<Redirect> parse_redirect(std::string_view error,
                                                            const Address& teller) {
    const bool for_good = error.starts_with("MOVED ");
    if (!for_good && !error.starts_with("ASK ")) {
        return std::nullopt;
    }
    error.remove_prefix(error.find(' ') + 1);
    const std::size_t space = error.find(' ');
    const std::size_t colon = error.rfind(':');
    if (colon == std::string_view::npos || space > colon) {
        return std::nullopt;
    }
    const std::size_t slot = parse_slot(error.substr(0, space));
    auto address =
        told_address(error.substr(space + 1, colon - space - 1), error.substr(colon + 1), teller);
    if (slot >= slot_count || !address) {
        return std::nullopt;
    }
    return Redirect{for_good, slot, std::move(*address)};
}

struct SlotMap {
    struct Range {
        std::size_t first;
        std::size_t last; ///< Included.
        Address primary;
    };

    std::vector<Range> ranges;
    std::vector<Address> nodes; ///< Replicas too, some more than once.
};

/// Reads the reply to CLUSTER SLOTS, leaving out what makes no sense. Each range is two slots and
/// then, one level deeper, the host, port and id of its primary and of each replica.
[[nodiscard]] inline SlotMap parse_slot_map(const Reply& reply, const Address& teller) {
    constexpr std::size_t range_depth = 2;
    constexpr std::size_t node_depth = 3;
    const auto are_at = [&](std::size_t item, std::size_t count, std::size_t depth) {
        return item + count <= reply.size() && reply.depth(item) == depth &&
               reply.depth(item + count - 1) == depth;
    };
    SlotMap map;
    std::size_t first = slot_count;
    std::size_t last = slot_count;
    for (std::size_t item = 0; item < reply.size();) {
        if (are_at(item, 2, range_depth)) {
            first = parse_slot(reply[item]);
            last = parse_slot(reply[item + 1]);
            item += 2;
        } else if (are_at(item, 3, node_depth)) {
            if (const auto node = told_address(reply[item], reply[item + 1], teller)) {
                map.nodes.push_back(*node);
                if (first <= last && last < slot_count) {
                    map.ranges.push_back({first, last, *node});
                }
            }
            last = slot_count; // the other nodes are replicas
            item += 3;
        } else {
            ++item;
        }
    }
    return map;
}

} // namespace serial_router::detail::redis
