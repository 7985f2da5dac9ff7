#include "redis/hosted_cache.hpp"

#include <array>
#include <random>
#include <string>
#include <string_view>

namespace redis_tests {

TEST_CASE("a redirect gives a slot and an address", "[.topology]") {
    using sr::detail::redis::Address;
    using sr::detail::redis::parse_redirect;
    const Address teller{"teller", 1};
    const auto moved = parse_redirect("MOVED 3999 10.0.0.2:6379", teller).value();
    CHECK(moved.for_good);
    CHECK(moved.slot == 3999);
    CHECK(moved.address == Address{"10.0.0.2", 6379});
    CHECK_FALSE(parse_redirect("ASK 1 ::1:7000", teller).value().for_good);
    CHECK(parse_redirect("ASK 1 ::1:7000", teller).value().address == Address{"::1", 7000});
    CHECK(parse_redirect("MOVED 1 :7000", teller).value().address == Address{"teller", 7000});
    for (const char* error : {"MOVED", "MOVED 1", "MOVED 1 a", "MOVED 16384 a:1", "MOVED -1 a:1",
                              "MOVED 1 a:0", "MOVED 1 a:65536", "MOVED 1 ?:1", "MOVED a:1 2"}) {
        CAPTURE(error);
        CHECK_FALSE(parse_redirect(error, teller));
    }
}

TEST_CASE("no reply makes a slot map or a redirect point outside the slots", "[.topology]") {
    namespace redis = sr::detail::redis;
    constexpr std::array<std::string_view, 12> words{
        "0",   "7", "16383", "16384", "-1", "", "?", "host", ":", " ", "99999999999999999999",
        "6379"};
    const redis::Address teller{"teller", 1};
    std::mt19937 random(1);
    std::size_t accepted = 0;
    std::size_t senseless = 0;
    for (int round = 0; round < 20'000; ++round) {
        redis::Reply reply;
        std::string error = "MOVED ";
        for (std::size_t item = 0, size = random() % 12; item < size; ++item) {
            const std::string_view word = words.at(random() % words.size());
            const std::size_t right_depth = item % 5 < 2 ? 2 : 3;
            reply.add(redis::Reply::Kind::text, random() % 8 == 0 ? random() % 5 : right_depth,
                      word);
            error += word;
        }
        for (const auto& range : redis::parse_slot_map(reply, teller).ranges) {
            ++accepted;
            const bool sound = range.first <= range.last && range.last < redis::slot_count &&
                               range.primary.port != 0 && !range.primary.host.empty();
            senseless += sound ? 0 : 1;
        }
        const auto redirect = redis::parse_redirect(error, teller);
        senseless += redirect && redirect->slot >= redis::slot_count ? 1U : 0U;
    }
    CHECK(accepted > 100);
    CHECK(senseless == 0);
}

} // namespace redis_tests
