// The samples of docs/writing-a-store.md and docs/writing-a-cache.md.

#include <serial_router/codec.hpp>
#include <serial_router/key_codec.hpp>
#include <serial_router/testing/conformance.hpp>
#include <serial_router/testing/fake_cache.hpp>
#include <serial_router/testing/fake_store.hpp>

#include <catch2/catch_test_macros.hpp>

namespace own_adapters_test {

namespace sr = serial_router;
using namespace sr::testing;
using Database = FakeStore<int, int>;

struct Inventory {
    using value_type = int;
    static constexpr bool thread_safe = true;

    std::optional<int> load(int sku) { return database.load(sku); }

    void commit_group(int sku, sr::WriteGroup<int>& group) {
        auto transaction = database.begin(); // Rolls back unless it is committed.
        std::optional<int> row;
        if (group.reads_row()) {
            row = transaction.load(sku); // Locks the key, even if it has no row.
        }
        for (std::size_t i = 0; i < group.size(); ++i) {
            if (const std::optional<int>* next = group.apply(i, row)) {
                row = *next;
                row ? transaction.save(sku, *row) : transaction.erase(sku);
            }
        }
        group.deadline().check();
        database.commit(transaction);
    }

    Database database;
};

TEST_CASE("the manual's Store conforms") {
    const Samples<int, int> samples{.keys = {-1, 0, 1, 2}, .values = {-5, 0, 5}};
    const ConformanceReport report = check_store(Inventory{}, samples);
    INFO(report.text());
    CHECK(report.ok());
}

/// Stands for a client of a server that holds bytes.
struct Client {
    std::optional<std::string> get(const std::string& name) {
        return server.get(name).value_or(sr::Entry<std::string>{}).value;
    }
    void set(const std::string& name, const std::string& bytes, std::chrono::milliseconds ttl) {
        server.set(name, {bytes}, ttl);
    }
    void erase(const std::string& name) { server.erase(name); }

    FakeCache<std::string, std::string> server;
};

struct StockCache {
    static constexpr bool thread_safe = true;
    using Stored = std::pair<std::uint64_t, std::optional<int>>; // The version, and the row.
    using Codec = sr::Codec<Stored>;

    std::optional<sr::Entry<int>> get(int sku) {
        const std::optional<Stored> stored = Codec::decode(client.get(name_of(sku)).value_or(""));
        if (!stored || stored->first != Codec::version) {
            return std::nullopt;
        }
        return sr::Entry<int>{stored->second};
    }

    void set(int sku, const sr::Entry<int>& entry, std::chrono::milliseconds ttl) {
        std::string bytes;
        Codec::encode({Codec::version, entry.value}, bytes);
        client.set(name_of(sku), bytes, ttl);
    }

    void erase(int sku) { client.erase(name_of(sku)); }

    static std::string name_of(int sku) {
        std::string name = "stock:";
        sr::KeyCodec<int>::encode(sku, name);
        return name;
    }

    Client client;
};

TEST_CASE("the manual's Cache conforms") {
    const Samples<int, int> samples{.keys = {-1, 0, 1, 2}, .values = {-5, 0, 5}};
    const ConformanceReport report = check_cache(StockCache{}, samples);
    INFO(report.text());
    CHECK(report.ok());
}

} // namespace own_adapters_test
