#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/link.hpp>
#include <serial_router/adapters/detail/redis/scout.hpp>
#include <serial_router/adapters/detail/redis/server_info.hpp>
#include <serial_router/adapters/detail/redis/slots.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail::redis {

/// The links to a cluster's primaries, and which of them has each slot. The map may be wrong at any
/// time: a node runs no command for a key that is not its own.
class Cluster final : public Scout {
public:
    static constexpr std::chrono::milliseconds interval{1'000};

    struct Node {
        Node(Context& context, const Link::OnDone& on_done) : link(context, on_done) {}

        Link link;
        Clock::time_point named_at; ///< By the map or a redirect.
        bool has_slots = false;
    };

    /// By their labels.
    using Nodes = std::map<std::string, Node>;

    Cluster(Context& context, Link::OnDone on_done)
        : Scout(context, context.settings.endpoint().login, interval, /*patience=*/interval),
          on_done_(std::move(on_done)) {}

    [[nodiscard]] bool has_map() const noexcept { return has_map_; }

    /// Whether the map was asked for since `time`, and leaves out no node that has a slot.
    [[nodiscard]] bool has_whole_map_since(Clock::time_point time) const noexcept {
        return whole_map_at_ >= time;
    }

    [[nodiscard]] Nodes& nodes() noexcept { return nodes_; }

    /// Null if the key's slot has no primary.
    [[nodiscard]] Link* owner(std::string_view key) const noexcept { return owners_[slot_of(key)]; }

    [[nodiscard]] bool is_down() const {
        return std::ranges::all_of(nodes_,
                                   [](const auto& node) { return node.second.link.is_down(); });
    }

    /// Gives the link that the redirect leads to.
    Link& follow(const Redirect& redirect) {
        Node& node = node_at(redirect.address);
        if (redirect.for_good) {
            node.has_slots = true;
            assign(redirect.slot, &node.link);
            hurry();
        }
        return node.link;
    }

private:
    void write_question(Request& out) const override {
        out.push({"CLUSTER", "SLOTS"});
        out.push({"CLUSTER", "INFO"});
    }

    std::string on_answer(const Call& answered, const Address& teller) override {
        const SlotMap map = parse_slot_map(answered.reply, teller);
        if (map.ranges.empty()) {
            return "the node knows of no slot with a primary";
        }
        for (auto& [label, node] : nodes_) {
            node.has_slots = false;
        }
        std::vector<Link*> owners(slot_count);
        for (const SlotMap::Range& range : map.ranges) {
            Node& node = node_at(range.primary);
            node.has_slots = true;
            std::fill_n(&owners[range.first], range.last - range.first + 1, &node.link);
        }
        for (std::size_t slot = 0; slot < slot_count; ++slot) {
            assign(slot, owners[slot]);
        }
        // A node that is importing its first slots is named only by redirects.
        std::erase_if(nodes_, [&](const auto& each) {
            const Node& node = each.second;
            return !node.has_slots && node.link.is_idle() &&
                   (node.link.is_down() || node.named_at + interval < answered.sent);
        });
        set_others(map.nodes);
        has_map_ = true;
        const bool is_whole =
            ServerInfo(answered.reply[answered.reply.size() - 1]).is_in_working_cluster() &&
            std::ranges::find(owners_, nullptr) == owners_.end();
        whole_map_at_ = is_whole ? answered.sent : Clock::time_point::min();
        return {};
    }

    Node& node_at(const Address& address) {
        const auto [place, is_new] = nodes_.try_emplace(address.label(), context(), on_done_);
        Node& node = place->second;
        if (is_new) {
            node.link.connect_to(address);
        }
        node.named_at = Clock::now();
        return node;
    }

    void assign(std::size_t slot, Link* owner) noexcept {
        Link* old = std::exchange(owners_[slot], owner);
        if (old != owner && old != nullptr) {
            old->drop_copies(); // it will say nothing more about the slot's keys
        }
        if (old != owner && owner != nullptr) {
            owner->doubt_epoch(); // it takes a new one with the slot
        }
    }

    Link::OnDone on_done_;
    Nodes nodes_;
    std::vector<Link*> owners_ = std::vector<Link*>(slot_count);
    bool has_map_ = false;
    Clock::time_point whole_map_at_ = Clock::time_point::min();
};

} // namespace serial_router::detail::redis
