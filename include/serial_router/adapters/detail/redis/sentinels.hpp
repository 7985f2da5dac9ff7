#pragma once

#include <serial_router/adapters/detail/redis/address.hpp>
#include <serial_router/adapters/detail/redis/context.hpp>
#include <serial_router/adapters/detail/redis/link.hpp>
#include <serial_router/adapters/detail/redis/scout.hpp>

#include <chrono>
#include <optional>
#include <string>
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
    static constexpr std::chrono::milliseconds changeover{600};

    Sentinels(Context& context, Link& link)
        : Scout(context, context.settings.sentinel_login(), interval), link_(&link) {}

private:
    [[nodiscard]] const std::string& name() const {
        return context().settings.endpoint().primary_name;
    }

    void write_question(Request& out) const override {
        out.push({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name()});
    }

    std::string on_answer(const Call& answered, const Address& teller) override {
        const Reply& reply = answered.reply;
        auto primary = reply.size() == 2 ? told_address(reply[0], reply[1], teller) : std::nullopt;
        if (!primary) {
            return "the sentinel knows no primary by the name in the URL";
        }
        if (link_->address().host.empty()) {
            link_->connect_to(std::move(*primary));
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
};

} // namespace serial_router::detail::redis
