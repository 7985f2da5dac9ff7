#pragma once

#include "support/server.hpp"

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace service {

using Row = std::optional<std::string>;

/// The keys of one `get_many`.
inline constexpr std::size_t many = 16;

enum class Product : std::uint8_t { sqlite, postgres, mysql };

/// Where a database is.
struct Address {
    Product product;
    const support::SqlServer* server = nullptr;
    std::uint16_t port = 0; ///< The server's own, or a proxy's.
    std::string file = {};  ///< For SQLite.

    [[nodiscard]] std::string url() const { return server != nullptr ? server->url(port) : file; }
};

/// The table `items (id, value)`. Rows are numbered from 0, and a value is random letters after a
/// stamp that tells which write made it.
class Table {
public:
    static constexpr std::size_t stamp_size = 8;

    /// Replaces the table by one in which every row has stamp 0.
    Table(const Address& address, std::size_t rows, std::size_t value_size, bool string_keys);

    template <class Key>
    [[nodiscard]] const Key& key(const std::int64_t* number) const {
        if constexpr (std::same_as<Key, std::string>) {
            return names_[static_cast<std::size_t>(*number)];
        } else {
            return *number;
        }
    }

    template <class Key>
    [[nodiscard]] std::vector<Key> many_keys(const std::int64_t* numbers) const {
        std::vector<Key> keys;
        keys.reserve(many);
        for (std::size_t i = 0; i < many; ++i) {
            keys.push_back(key<Key>(numbers + i));
        }
        return keys;
    }

    [[nodiscard]] std::string value(std::uint32_t stamp) const { return stamped(blank_, stamp); }

    /// What an update makes of a row.
    [[nodiscard]] auto change(std::uint32_t stamp) const {
        return [this, stamp](Row row) -> Row {
            return row ? stamped(std::move(*row), stamp) : value(stamp);
        };
    }

    static std::uint32_t stamp_of(const std::string& value) {
        std::uint32_t stamp = 0;
        std::from_chars(value.data(), value.data() + stamp_size, stamp, 16);
        return stamp;
    }

private:
    static std::string stamped(std::string value, std::uint32_t stamp) {
        char* const end = value.data() + stamp_size;
        std::fill(std::to_chars(value.data(), end, stamp, 16).ptr, end, '-');
        return value;
    }

    std::string blank_;
    std::vector<std::string> names_;
};

} // namespace service
