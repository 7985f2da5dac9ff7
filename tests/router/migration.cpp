// The recipe of docs/migrating.md, on two instances that are deployed one after the other.

#include "rivals/cache_aside.hpp"
#include "support/rig.hpp"

#include <serial_router/testing/history_checker.hpp>
#include <serial_router/testing/history_recorder.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cstdint>
#include <future>
#include <string_view>

namespace rig::migration {

using sr::testing::Verdict;

enum class Stage : std::uint8_t { old_code, write_both, read_router, router_only };

/// One instance of a service. `old_cache` stands for the old code's own Redis keys.
struct Instance {
    Instance(Store rows, Plain old_keys, const Shared& router_keys)
        : store(std::move(rows)), old_cache(std::move(old_keys)),
          router(store, router_keys, timeless()) {}

    std::optional<int> stock_of(long sku) {
        return stage >= Stage::read_router ? router.get(sku) : old_code.get(sku);
    }

    void set_stock(long sku, int stock) {
        try {
            router.put(sku, stock);
        } catch (...) {
            delete_old_key(sku); // A write that threw may have committed.
            throw;
        }
        delete_old_key(sku);
    }

    void delete_old_key(long sku) {
        if (stage < Stage::router_only) {
            old_cache.erase(sku);
        }
    }

    Stage stage = Stage::old_code;
    Store store;
    Plain old_cache;
    rivals::CacheAside<long, Store, Plain> old_code{store, old_cache};
    Rig<Shared>::Router router;
};

/// Records every call. Each stage writes a key of its own, so no later write repairs its damage.
class Fleet {
public:
    static constexpr long key_count = 5;
    static constexpr long raced_key = key_count - 1;

    void deploy(Instance& instance, Stage stage) {
        instance.stage = stage;
        read_everything();
        for (Instance* writer : {&a, &b}) {
            write(*writer, static_cast<long>(writer->stage));
            read_everything();
        }
    }

    void roll_out(Stage stage) {
        deploy(a, stage);
        deploy(b, stage);
    }

    void read(Instance& instance, long key) {
        auto call = recorder_.begin_read(key);
        call.returned(instance.stock_of(key));
    }

    void write(Instance& instance, long key) {
        auto call = recorder_.begin_write(key, ++last_value_);
        if (instance.stage == Stage::old_code) {
            instance.old_code.put(key, last_value_);
        } else {
            instance.set_stock(key, last_value_);
        }
        call.acknowledged();
    }

    /// Cache-aside's own race: `b` loads a row, `a` changes it, and only then does `b`'s SET land.
    void plant_late_set() {
        write(a, raced_key);
        std::future<void> slow_read;
        const auto set = old_keys.hold_before(Op::set);
        slow_read = std::async(std::launch::async, [this] { read(b, raced_key); });
        set.wait();
        write(a, raced_key);
        set.release();
        slow_read.get();
        REQUIRE(old_keys.peek(raced_key) == sr::Entry<int>{last_value_ - 1});
    }

    void expect(Verdict verdict) const {
        const auto report = sr::testing::check_history(recorder_.history());
        INFO(report.text());
        CHECK(report.verdict == verdict);
    }

    Store store;
    Plain old_keys;
    Shared router_keys;
    Instance a{store, old_keys, router_keys};
    Instance b{store, old_keys, router_keys};

private:
    /// A router fills after it answers. Its second read of a key waits for that.
    void read_everything() {
        for (Instance* reader : {&a, &a, &b, &b}) {
            for (long key = 0; key < key_count; ++key) {
                read(*reader, key);
            }
        }
    }

    sr::testing::HistoryRecorder recorder_;
    int last_value_ = 0;
};

/// Moves to the router, back to the old code, and to the router again, but for one step.
void migrate(Fleet& fleet, std::string_view skipped) {
    const auto roll_out = [&](std::string_view step, Stage stage) {
        if (step != skipped) {
            fleet.roll_out(stage);
        }
    };
    roll_out("write to both", Stage::write_both);
    roll_out("read from the router", Stage::read_router);
    roll_out("drop the old deletes", Stage::router_only);

    roll_out("resume the old deletes", Stage::read_router);
    if (skipped != "purge the old keys") {
        fleet.old_keys.clear();
    }
    roll_out("read the old keys", Stage::write_both);
    roll_out("deploy the old code", Stage::old_code);

    roll_out("write to both again", Stage::write_both);
    if (skipped != "invalidate_all") {
        REQUIRE_FALSE(fleet.a.router.invalidate_all().invalidation_pending);
    }
    roll_out("read from the router again", Stage::read_router);
}

TEST_CASE("the migration's recipe gives no stale read, there and back", "[migration]") {
    Fleet fleet;
    migrate(fleet, "");
    fleet.expect(Verdict::holds);
    CHECK(fleet.a.router.stats().hits > 0);
}

TEST_CASE("the migration needs each of its steps", "[migration]") {
    const char* const skipped = GENERATE(
        "write to both", "read from the router", "resume the old deletes", "purge the old keys",
        "read the old keys", "write to both again", "invalidate_all");
    INFO("without: " << skipped);
    Fleet fleet;
    migrate(fleet, skipped);
    fleet.expect(Verdict::violated);
}

TEST_CASE("the old code's late SET misleads only those who read the old keys", "[migration]") {
    Fleet fleet;
    fleet.roll_out(Stage::write_both);
    fleet.deploy(fleet.a, Stage::read_router);
    fleet.plant_late_set();
    fleet.read(fleet.a, Fleet::raced_key);

    SECTION("an instance that has not moved on") {
        fleet.expect(Verdict::holds);
        fleet.read(fleet.b, Fleet::raced_key);
        fleet.expect(Verdict::violated);
    }
    SECTION("one that moves back, unless the old keys were purged") {
        fleet.deploy(fleet.b, Stage::read_router);
        fleet.expect(Verdict::holds);
        const bool purged = GENERATE(true, false);
        if (purged) {
            fleet.old_keys.clear();
        }
        fleet.roll_out(Stage::write_both);
        fleet.expect(purged ? Verdict::holds : Verdict::violated);
    }
}

TEST_CASE("a write that commits and throws still deletes the old key", "[migration]") {
    Fleet fleet;
    fleet.roll_out(Stage::write_both);
    fleet.deploy(fleet.a, Stage::read_router);
    fleet.store.fail_after(Op::write);
    CHECK_THROWS(fleet.write(fleet.a, 0));
    fleet.read(fleet.a, 0);
    fleet.read(fleet.b, 0);
    fleet.expect(Verdict::holds);
}

} // namespace rig::migration
