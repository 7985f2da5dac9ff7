#include "support/rig.hpp"

#include <atomic>
#include <string>
#include <tuple>

namespace rig {

namespace {

/// Every one has the same hash.
struct Colliding {
    int id;

    friend auto operator<=>(const Colliding&, const Colliding&) = default;
    friend std::size_t hash_value(const Colliding& /*key*/) { return 7; }
};

/// Copyable and nothing more, and a copy may throw.
struct Frozen {
    explicit Frozen(int content) : number(content) {}
    Frozen(const Frozen& other)
        : number(poisoned == other.number ? throw std::range_error("copy") : other.number) {}
    Frozen& operator=(const Frozen&) = delete;
    ~Frozen() = default;

    static inline std::atomic<int> poisoned{-1};
    const int number;
};

using OddKey = std::tuple<std::string, Colliding>;

struct OddStore {
    using value_type = Frozen;
    static constexpr bool thread_safe = true;

    std::optional<Frozen> load(const OddKey& key) {
        const Row row = rows.load(std::get<1>(key).id);
        return row ? std::optional<Frozen>(std::in_place, *row) : std::nullopt;
    }

    void save(const OddKey& key, const Frozen& value) {
        rows.save(std::get<1>(key).id, value.number);
    }

    /// Answers for one key too few.
    std::vector<std::optional<Frozen>> load_many(std::span<const OddKey> keys) const {
        return std::vector<std::optional<Frozen>>(keys.size() - 1);
    }

    Store rows;
};

using OddRouter = sr::SerialRouter<OddKey, OddStore, sr::MemoryCache<OddKey, Frozen>>;

OddKey odd_key(int id) {
    return {"a tenant's name that is too long to be stored inline", {id}};
}

} // namespace

TEST_CASE("a stuck key holds up no other, even with the same hash", "[adapters]") {
    Store rows;
    OddRouter router(OddStore{rows}, sr::MemoryCache<OddKey, Frozen>{}, timeless());
    const auto hold = rows.hold_before(Op::write, {.key = 0});
    auto stuck = router.async_put(odd_key(0), Frozen(0), later);
    hold.wait();
    for (int id = 1; id <= 100; ++id) {
        router.put(odd_key(id), Frozen(id));
        REQUIRE(router.get(odd_key(id))->number == id);
        REQUIRE(router.get(odd_key(id))->number == id);
    }
    CHECK(rows.calls(Op::load) == 100);
    CHECK_FALSE(is_ready(stuck));
}

TEST_CASE("a value need only be copyable, and a copy that throws fails only its call",
          "[adapters]") {
    const Store rows{{1, 10}, {2, 20}};
    OddRouter router(OddStore{rows}, sr::MemoryCache<OddKey, Frozen>{}, timeless());
    const auto next = [](const std::optional<Frozen>& row) { return Frozen(row->number + 1); };
    CHECK(router.update(odd_key(1), next).value->number == 11);
    CHECK_THROWS_AS(router.update(odd_key(1), [](auto) { return std::nullopt; }), sr::Rejected);
    CHECK(
        router.write({"tenant", Colliding{1}}, [](OddStore&) { return Frozen(5); }).value.number ==
        5);
    CHECK(router.async_get(odd_key(1), later).get()->number == 11);

    Frozen::poisoned = 11;
    CHECK_THROWS_AS(router.get(odd_key(1)), std::range_error);
    CHECK(router.get(odd_key(2))->number == 20);
    Frozen::poisoned = -1;
    CHECK(router.get(odd_key(1))->number == 11);
}

TEST_CASE("each of a crowd of readers gets the row, also in a get_many", "[adapters]") {
    Store rows{{1, 10}};
    OddRouter router(OddStore{rows}, sr::MemoryCache<OddKey, Frozen>{}, timeless());
    const auto hold = rows.hold_after(Op::load);
    std::vector<std::future<std::optional<Frozen>>> reads(10);
    std::ranges::generate(reads, [&] { return router.async_get(odd_key(1), later); });
    auto many = router.async_get_many({odd_key(1), odd_key(1)}, later);
    REQUIRE(eventually([&] { return router.stats().pending == 12; }));
    hold.release();
    for (auto& read : reads) {
        CHECK(read.get().value().number == 10);
    }
    for (const std::optional<Frozen>& row : many.get()) {
        CHECK(row.value().number == 10);
    }
    CHECK(rows.calls(Op::load) == 1);
}

TEST_CASE("a batch of the wrong length is never matched to keys", "[adapters]") {
    const Store rows{{1, 10}, {2, 20}};
    OddRouter router(OddStore{rows}, sr::MemoryCache<OddKey, Frozen>{}, timeless());
    const auto found = router.get_many({odd_key(1), odd_key(2)});
    CHECK(found.at(0)->number == 10);
    CHECK(found.at(1)->number == 20);
}

} // namespace rig
