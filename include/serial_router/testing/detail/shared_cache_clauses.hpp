#pragma once

#include <serial_router/cache.hpp>
#include <serial_router/testing/detail/examination.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace serial_router::testing::detail {

/// The contract of `SharedCache`.
template <class C, class Key, class Value>
class SharedCacheClauses : Examination<C, Key, Value> {
    using Exam = Examination<C, Key, Value>;
    using Exam::call, Exam::clause, Exam::expect_equal, Exam::key, Exam::keys, Exam::value;
    using Found = std::optional<Entry<Value>>;
    using Claimed = Claim<Key>;
    using Claims = std::span<const Claimed>;
    using Duration = std::chrono::milliseconds;
    using enum LeaseStatus;

public:
    using Exam::Exam;

    ConformanceReport check() {
        const auto reset = [&] {
            for (const Claimed& claim : std::exchange(marks_, {})) {
                unmark(claim);
            }
            erase(keys());
        };
        return this->run(
            [&](Caller caller) { get_many(keys(), caller); }, reset,
            [&] {
                lease_clauses();
                fill_clauses();
                mark_clauses();
                expiry_clauses();
                batch_clauses();
                if constexpr (Clears<C>) {
                    clause("clear drops entries and leases, and leaves marks",
                           [&] { check_clear(); });
                }
                if constexpr (KeepsLocalCopies<C, Key, Value>) {
                    clause("a local copy goes with its entry", [&] { check_local_copies(); });
                }
                if (this->options().restart_from_snapshot) {
                    clause("of a snapshot only the marks count", [&] { check_snapshot(); });
                }
            });
    }

private:
    void lease_clauses() {
        clause("a key has one lease at a time", [&] {
            take_lease();
            expect_status("under a lease", leased);
        });
        clause("lease is atomic", [&] {
            constexpr int rounds = 50;
            for (int round = 0; round < rounds; ++round) {
                erase(keys());
                auto rival = std::async(std::launch::async, [this, rivals = new_claim()] {
                    return lease({&rivals, 1}, long_ttl, Caller::second).at(0).status;
                });
                const bool won = lease(new_claim(), long_ttl).status == granted;
                expect(won != (rival.get() == granted), "of two rivals, both or neither got it");
            }
        });
        clause("a lease or a mark is a miss", [&] {
            take_lease();
            expect_equal("get_many under a lease", get(), std::nullopt);
            mark(new_claim(), long_ttl);
            expect_equal("get_many under a mark", get(), std::nullopt);
        });
        clause("lease gives a cached entry", [&] {
            cache({value(0)});
            const LeaseReply<Value> reply = lease(new_claim(), long_ttl);
            expect_equal("lease", reply.status == cached ? Found{reply.entry} : Found{},
                         Entry<Value>{value(0)});
            expect_equal("get_many after lease", get(), reply.entry);
        });
        clause("release removes only its own lease", [&] {
            const Claimed own = take_lease();
            release(new_claim());
            expect_status("after another token's release", leased);
            release(own);
            expect_status("after release", granted);
        });
        clause("renew touches only its own lease", [&] {
            renew(new_claim(), long_ttl);
            take_lease(short_ttl);
            renew(new_claim(), long_ttl);
            outwait(short_ttl);
            expect_status("after another token's renew and the lease's ttl", granted);
        });
    }

    void fill_clauses() {
        clause("fill replaces a lease by an entry", [&] {
            for (const Entry<Value>& entry : {Entry<Value>{value(0)}, {value(1)}, {value(2)}, {}}) {
                erase(keys());
                cache(entry);
                expect_equal("get_many after fill", get(), entry);
            }
        });
        clause("fill needs its own lease", [&] {
            expect_refused("without a lease", new_claim());
            const Claimed own = take_lease();
            expect_refused("with another serial", new_claim());
            expect_refused("with another router's token",
                           {key(), {own.token.router + 1, own.token.serial}});
            expect(fill(own, {value(0)}), "a refused fill ended another's lease");
            expect(!fill(own, {value(1)}), "one lease allowed two fills");
        });
        clause("erase_many drops the entry and the lease",
               [&] { expect_drops("erase_many", [&] { erase(keys()); }); });
    }

    void mark_clauses() {
        clause("mark drops the entry and the lease", [&] {
            expect_drops("mark", [&] {
                mark(new_claim(), short_ttl);
                outwait(short_ttl);
            });
        });
        clause("unmark drops the entry and the lease", [&] {
            expect_drops("unmark of a mark that is gone", [&] { unmark(new_claim()); });
        });
        clause("there is no lease under a mark", [&] {
            mark(new_claim(), long_ttl);
            expect_status("under a mark", marked);
        });
        clause("unmark removes only its own mark", [&] {
            const Claimed first = mark(new_claim(), long_ttl);
            const Claimed second = mark({key(), {router_ + 1, first.token.serial}}, long_ttl);
            const Claimed third = mark(new_claim(), long_ttl);
            unmark(first);
            unmark(third);
            expect_status("with one mark of three left", marked);
            unmark(second);
            expect_status("with every mark removed", granted);
        });
        clause("only unmark removes a mark", [&] {
            const Claimed claim = mark(new_claim(), long_ttl);
            erase(keys());
            expect_status("after erase_many", marked);
            release(claim);
            renew(claim, short_ttl);
            expect_refused("with a mark's token", claim);
            outwait(short_ttl);
            expect_status("after release, renew and fill", marked);
        });
    }

    void expiry_clauses() {
        clause("an entry expires", [&] {
            cache({value(0)}, short_ttl);
            outwait(short_ttl);
            expect_equal("get_many after the ttl", get(), std::nullopt);
        });
        clause("a lease expires", [&] {
            const Claimed claim = take_lease(short_ttl);
            outwait(short_ttl);
            renew(claim, long_ttl);
            expect_refused("after the lease's ttl", claim);
            expect_status("after the lease's ttl", granted);
        });
        clause("renew extends a lease", [&] {
            outlive_lease([&](const Claimed& claim) { renew(claim, long_ttl); });
            expect_status("after renew and the first ttl", leased);
        });
        clause("an entry outlives its lease, and a ttl of max() is never", [&] {
            outlive_lease([&](const Claimed& claim) { fill(claim, {value(0)}, Duration::max()); });
            expect_equal("get_many after the lease's ttl", get(), Entry<Value>{value(0)});
        });
        clause("each mark expires by itself", [&] {
            mark(new_claim(), short_ttl);
            const Claimed lasting = mark(new_claim(), long_ttl);
            mark(new_claim(), short_ttl);
            outwait(short_ttl);
            expect_status("under a long mark, after two short ones expired", marked);
            unmark(lasting);
            expect_status("after every mark expired or was removed", granted);
        });
        clause("mark extends a mark", [&] {
            const Claimed claim = mark(mark(new_claim(), short_ttl), long_ttl);
            outwait(short_ttl);
            expect_status("after the first ttl of an extended mark", marked);
            unmark(claim);
            expect_status("after one unmark of an extended mark", granted);
        });
    }

    void batch_clauses() {
        clause("a batch is answered key by key, in order", [&] {
            const std::array claims{new_claim(0), new_claim(1), new_claim(2), new_claim(3)};
            cache({value(0)});
            mark(new_claim(2), long_ttl);
            const auto replies = lease(claims, long_ttl, Caller::first);
            expect(std::ranges::equal(replies, std::array{cached, granted, marked, granted}, {},
                                      &LeaseReply<Value>::status),
                   "lease did not answer cached, granted, marked, granted");
            const std::array fills{fill_of(claims[3], {value(2)}), fill_of(claims[1], {value(1)}),
                                   fill_of(claims[2], {value(0)})};
            expect(fill(fills) == std::vector{true, true, false}, "fill did not say yes, yes, no");
            const std::vector<Found> wanted{Entry<Value>{value(0)}, Entry<Value>{value(1)},
                                            std::nullopt, Entry<Value>{value(2)}};
            expect(get_many(keys()) == wanted, "get_many did not give each key its own entry");
        });
        clause("a batch acts on all of its keys", [&] {
            const std::array claims{new_claim(1), new_claim(0)};
            marks_.assign(claims.begin(), claims.end());
            call([&](C& cache) { return cache.mark(Claims{claims}, long_ttl); });
            expect_status("after a batch of marks", marked);
            call([&](C& cache) { return cache.unmark(Claims{claims}); });
            expect_status("after a batch of unmarks", granted);
            erase(std::array{key(1), key(0)});
            const std::array leases{new_claim(1), take_lease()};
            call([&](C& cache) { return cache.release(Claims{leases}); });
            expect_status("after a batch of releases", granted);
        });
    }

    void check_clear() {
        const auto clear = [&] { call([](C& cache) { return cache.clear(); }); };
        expect_drops("clear", clear);
        mark(new_claim(), long_ttl);
        clear();
        expect_status("after mark and clear", marked);
    }

    void check_local_copies() {
        const auto expect_gone = [&](const std::string& what, const std::function<void()>& drop) {
            cache({value(0)});
            get_many(keys(), Caller::first);
            drop();
            expect_equal("get_local after " + what, this->local_copy(), std::nullopt);
        };
        expect_gone("erase_many", [&] { erase(keys()); });
        expect_gone("unmark", [&] { unmark(new_claim()); });
        if constexpr (Clears<C>) {
            expect_gone("clear", [&] { call([](C& cache) { return cache.clear(); }); });
        }
        expect_gone("mark", [&] { mark(new_claim(), long_ttl); });
    }

    void check_snapshot() {
        const Claimed old_lease = take_lease(long_ttl, 1);
        mark(new_claim(2), long_ttl);
        cache({value(0)});
        this->options().restart_from_snapshot();
        this->await_answers([&](Caller caller) { get_many(keys(), caller); });
        expect_equal("get_many of a restored entry", get(), std::nullopt);
        expect_status("over a restored entry", granted);
        expect(!fill(old_lease, {value(0)}), "a restored lease allowed a fill");
        expect(lease(new_claim(2), long_ttl).status == marked, "a restored mark did not count");
    }

    /// Runs `keep` on a short lease before that expires, however slow the machine, then waits it
    /// out.
    void outlive_lease(const std::function<void(const Claimed&)>& keep) {
        for (Duration ttl = 2 * short_ttl;; ttl *= 2) {
            const auto start = std::chrono::steady_clock::now();
            keep(take_lease(ttl));
            if (std::chrono::steady_clock::now() - start < ttl - short_ttl) {
                outwait(ttl);
                return;
            }
            erase(keys());
        }
    }

    void expect_drops(const std::string& what, const std::function<void()>& action) {
        cache({value(0)});
        action();
        expect_equal("get_many after " + what, get(), std::nullopt);
        const Claimed claim = take_lease();
        action();
        expect_refused("after " + what, claim);
    }

    void expect_refused(const std::string& when, const Claimed& claim) {
        expect(!fill(claim, {value(2)}), "a fill was accepted " + when);
        expect_equal("get_many after a refused fill", get(), std::nullopt);
    }

    void expect_status(const std::string& when, LeaseStatus wanted) {
        const auto status_name = [](LeaseStatus status) {
            constexpr std::array names{"granted", "cached", "leased", "marked"};
            return names.at(static_cast<std::size_t>(status));
        };
        const Claimed claim = new_claim();
        const LeaseStatus found = lease({&claim, 1}, long_ttl, Caller::second).at(0).status;
        expect(found == wanted,
               "lease " + when + " said " + status_name(found) + ", not " + status_name(wanted));
    }

    Claimed new_claim(std::size_t index = 0) { return {key(index), {router_, ++serial_}}; }

    Claimed take_lease(Duration ttl = long_ttl, std::size_t index = 0) {
        Claimed claim = new_claim(index);
        expect(lease(claim, ttl).status == granted, "a key that holds nothing gave no lease");
        return claim;
    }

    void cache(const Entry<Value>& entry, Duration ttl = long_ttl) {
        expect(fill(take_lease(), entry, ttl), "a fill under its own lease was refused");
    }

    Found get() { return get_many({&key(), 1}).at(0); }

    std::vector<Found> get_many(std::span<const Key> batch, Caller caller = Caller::second) {
        return call([&](C& cache) { return cache.get_many(batch); }, caller);
    }

    LeaseReply<Value> lease(const Claimed& claim, Duration ttl) {
        return lease({&claim, 1}, ttl, Caller::first).at(0);
    }

    std::vector<LeaseReply<Value>> lease(Claims claims, Duration ttl, Caller caller) {
        return call([&](C& cache) { return cache.lease(claims, ttl); }, caller);
    }

    void renew(const Claimed& claim, Duration ttl) {
        call([&](C& cache) { return cache.renew(Claims{&claim, 1}, ttl); });
    }

    void release(const Claimed& claim) {
        call([&](C& cache) { return cache.release(Claims{&claim, 1}); });
    }

    static Fill<Key, Value> fill_of(const Claimed& claim, const Entry<Value>& entry,
                                    Duration ttl = long_ttl) {
        return {claim.key, claim.token, entry, ttl};
    }

    bool fill(const Claimed& claim, const Entry<Value>& entry, Duration ttl = long_ttl) {
        return fill(std::array{fill_of(claim, entry, ttl)}).at(0);
    }

    std::vector<bool> fill(std::span<const Fill<Key, Value>> fills) {
        return call([&](C& cache) { return cache.fill(fills); });
    }

    Claimed mark(Claimed claim, Duration ttl) {
        marks_.push_back(claim);
        call([&](C& cache) { return cache.mark(Claims{&claim, 1}, ttl); });
        return claim;
    }

    void unmark(const Claimed& claim) {
        call([&](C& cache) { return cache.unmark(Claims{&claim, 1}); });
    }

    void erase(std::span<const Key> batch) {
        call([&](C& cache) { return cache.erase_many(batch); });
    }

    std::uint64_t router_ = std::mt19937_64{std::random_device{}()}();
    std::uint64_t serial_ = 0;
    std::vector<Claimed> marks_;
};

} // namespace serial_router::testing::detail
