#pragma once

#include <rocksdb/cache.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>

namespace bench {

/// RocksDB's HyperClockCache, set up as its header advises: the exact charge of an entry is known
/// in advance, and there is room for every key.
template <class Value>
class HyperClock {
public:
    explicit HyperClock(std::size_t key_count) {
        // One shard and a tenth to spare give the smallest table that evicts nothing.
        rocksdb::HyperClockCacheOptions options{key_count + (key_count / 10), charge, 0};
        options.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
        cache_ = options.MakeSharedCache();
    }

    void set(std::int64_t key, const Value& value) {
        const auto status = cache_->Insert(
            slice(widen(key)), new Value{value}, charge,
            [](const rocksdb::Slice&, void* stored) { delete static_cast<Value*>(stored); });
        if (!status.ok()) {
            throw std::runtime_error{status.ToString()};
        }
    }

    [[nodiscard]] std::optional<Value> get(std::int64_t key) const {
        rocksdb::Cache::Handle* handle = cache_->Lookup(slice(widen(key)));
        if (handle == nullptr) {
            return std::nullopt;
        }
        std::optional<Value> value{*static_cast<const Value*>(cache_->Value(handle))};
        cache_->Release(handle);
        return value;
    }

private:
    static constexpr std::size_t charge = 1;

    /// It takes only keys of 16 bytes.
    using WideKey = std::array<char, 16>;

    static WideKey widen(std::int64_t key) {
        return std::bit_cast<WideKey>(std::array<std::int64_t, 2>{key, 0});
    }
    static rocksdb::Slice slice(const WideKey& key) { return {key.data(), key.size()}; }

    std::shared_ptr<rocksdb::Cache> cache_;
};

} // namespace bench
