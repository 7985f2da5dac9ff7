#pragma once

#include "service/pool.hpp"
#include "service/table.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace service {

/// Text must end with a NUL, as a `std::string`'s does.
using Parameter = std::variant<std::int64_t, std::string_view>;

enum class Statement : std::uint8_t {
    select,
    select_many,
    lock,
    upsert,
    update,
    erase,
    begin,
    commit,
};
inline constexpr std::size_t statement_count = 8;

std::string sql_of(Product product, Statement statement);

/// A connection of the database's own client library, with its statements prepared once.
class Connection {
public:
    virtual ~Connection() = default;

    /// Gives the cells of every row, as text.
    virtual std::vector<std::string> run(Statement statement,
                                         std::span<const Parameter> parameters) = 0;

    Row run_one(Statement statement, std::initializer_list<Parameter> parameters = {}) {
        std::vector<std::string> cells = run(statement, parameters);
        return cells.empty() ? Row{} : Row{std::move(cells.front())};
    }
};

std::unique_ptr<Connection> connect(const Address& address);
std::unique_ptr<Connection> connect_to_mysql(const Address& address);

/// The table as one would reach it by hand, with none of this library. Thread-safe and blocking.
class Database {
public:
    using value_type = std::string;

    /// As many as a router with default options may open.
    static constexpr std::size_t connections = 14;

    explicit Database(const Address& address)
        : shared_(connections, [address] { return connect(address); }),
          single_(1, [address] { return connect(address); }),
          // SQLite's writers would otherwise sleep in its busy handler.
          writers_(address.product == Product::sqlite ? single_ : shared_) {}

    Row load(Parameter key) {
        return shared_.with([&](Connection& db) { return db.run_one(Statement::select, {key}); });
    }

    /// Takes from 1 to `many` keys.
    std::vector<Row> load_many(std::span<const Parameter> keys) {
        if (keys.size() == 1) {
            return {load(keys.front())};
        }
        std::array<Parameter, many> padded;
        std::fill(std::ranges::copy(keys, padded.begin()).out, padded.end(), keys.front());
        const std::vector<std::string> cells =
            shared_.with([&](Connection& db) { return db.run(Statement::select_many, padded); });
        std::vector<Row> rows(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            const auto* number = std::get_if<std::int64_t>(&keys[i]);
            const std::string digits = number != nullptr ? std::to_string(*number) : "";
            const std::string_view key =
                number != nullptr ? digits : std::get<std::string_view>(keys[i]);
            for (std::size_t cell = 0; cell < cells.size() && !rows[i]; cell += 2) {
                if (cells[cell] == key) {
                    rows[i] = cells[cell + 1];
                }
            }
        }
        return rows;
    }

    void save(Parameter key, const std::string& value) {
        writers_.with([&](Connection& db) { db.run_one(Statement::upsert, {key, value}); });
    }

    void erase(Parameter key) {
        writers_.with([&](Connection& db) { db.run_one(Statement::erase, {key}); });
    }

    void modify(Parameter key, const std::function<Row(Row)>& change) {
        transact([&](Connection& db) {
            const Row changed = change(db.run_one(Statement::lock, {key}));
            db.run_one(Statement::update, {changed.value(), key});
        });
    }

    void transact(const std::function<void(Connection&)>& body) {
        writers_.with([&](Connection& db) {
            db.run_one(Statement::begin);
            body(db);
            db.run_one(Statement::commit);
        });
    }

private:
    Pool<Connection> shared_;
    Pool<Connection> single_;
    Pool<Connection>& writers_;
};

} // namespace service
