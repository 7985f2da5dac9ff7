#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/link.hpp>
#include <serial_router/adapters/detail/redis/scout.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router::detail::redis {

/// Points a link at the primary that the sentinels name. While none answers, it stays where it is.
///
/// A primary that is replaced while it runs goes on as one for seconds, and would take the marks of
/// routers that have not heard. So a router leaves the old one as soon as it hears, and keeps off
/// the new one for long enough that the others have asked too.
class Sentinels final : public Scout {
public:
    static constexpr std::chrono::milliseconds interval{200};
    static constexpr std::chrono::milliseconds patience{250};
    /// Time to give up on one silent sentinel and ask the next.
    static constexpr std::chrono::milliseconds changeover = interval + (2 * patience);

    Sentinels(Context& context, Link& link)
        : Scout(context, context.settings.sentinel_login(), interval, patience), link_(&link) {}

private:
    [[nodiscard]] const std::string& name() const {
        return context().settings.endpoint().primary_name;
    }

    void write_question(Request& out) const override {
        out.push({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name()});
        out.push({"SENTINEL", "MASTER", name()});
    }

    /// After the primary's host and port, the reply is names and values.
    [[nodiscard]] static std::string_view field(const Reply& reply, std::string_view label) {
        for (std::size_t item = 2; item + 1 < reply.size(); item += 2) {
            if (reply[item] == label) {
                return reply[item + 1];
            }
        }
        return {};
    }

    [[nodiscard]] static bool tells_of_a_change(const Reply& reply) {
        const auto age = whole_number<std::uint64_t>(field(reply, "role-reported-time"));
        return field(reply, "flags").find("failover_in_progress") != std::string_view::npos ||
               std::cmp_less(age.value_or(0), changeover.count());
    }

    std::string on_answer(const Call& answered, const Address& teller) override {
        const Reply& reply = answered.reply;
        auto primary = reply.size() > 2 ? told_address(reply[0], reply[1], teller) : std::nullopt;
        if (!primary) {
            return "the sentinel gives no address for the primary";
        }
        const auto failovers =
            whole_number<std::uint64_t>(field(reply, "config-epoch")).value_or(0);
        // Sentinels that were set up anew count from zero, so as a last resort it is believed.
        if (failovers < failovers_ && *primary != link_->address() &&
            (fault().empty() || !link_->is_down())) {
            return "the sentinel has missed a failover";
        }
        failovers_ = failovers;
        if (link_->address().host.empty()) {
            link_->connect_to(std::move(*primary),
                              tells_of_a_change(reply) ? changeover : Clock::duration{});
        } else if (*primary != link_->address()) {
            link_->move_to(std::move(*primary), changeover);
            renew_trust();
        }
        return {};
    }

    void on_fault() override {
        if (link_->address().host.empty()) {
            link_->note_fault(fault());
        }
    }

    Link* link_;
    std::uint64_t failovers_ = 0; ///< The `config-epoch` of the answer that the link follows.
};

} // namespace serial_router::detail::redis
