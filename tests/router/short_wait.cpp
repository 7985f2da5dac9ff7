#include "support/rig.hpp"

namespace rig {

TEST_CASE("waits that keep outlasting the spin soon go without one", "[spin]") {
    sr::detail::ShortWait wait(1);
    int spins = 0;
    for (int i = 0; i < 2'000; ++i) {
        int looks = 0;
        CHECK_FALSE(wait.spin_until([&] { return ++looks < 0; }));
        spins += looks > 1 ? 1 : 0;
    }
    CHECK(spins <= 20);
    CHECK(wait.spin_until([] { return true; }));
}

TEST_CASE("with spin off a wait looks once, and calls still complete", "[spin]") {
    int looks = 0;
    CHECK_FALSE(sr::detail::ShortWait(0).spin_until([&] { return ++looks > 1; }));
    Rig<Shared> rig(timeless([](sr::Options& o) { o.spin = false; }));
    rig.router.put(1, 9);
    CHECK(rig.router.async_get(1, later).get() == 9);
}

} // namespace rig
