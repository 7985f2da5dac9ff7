#pragma once

#include "support/port.hpp"
#include "support/redis_server.hpp"
#include "support/server.hpp"

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

namespace support {

/// A sentinel that watches `primary` by the name "shop", and needs no other's consent. The primary
/// must have a replica.
class RedisSentinel : public Server {
public:
    /// `configuration` is more lines for its file.
    explicit RedisSentinel(const RedisServer& primary, const std::string& configuration = "");

    [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port()); }
};

/// A cluster of three primaries with a third of the slots each. It serves what it can while nodes
/// are down, and fails over only when told to.
class RedisCluster {
public:
    class Node : private Port, public RedisServer {
    public:
        explicit Node(const std::vector<std::string>& arguments);

        [[nodiscard]] const std::string& id() const noexcept { return id_; }
        void meet(const Node& other) const;

    private:
        std::string id_;
    };

    static constexpr std::size_t primaries = 3;

    /// The nodes after the primaries are replicas of the first so many.
    explicit RedisCluster(std::size_t replicas = 0, const std::vector<std::string>& arguments = {});

    /// Names every node.
    [[nodiscard]] std::string url() const;

    [[nodiscard]] Node& operator[](std::size_t index) { return nodes_.at(index); }

    [[nodiscard]] std::size_t slot_of(const std::string& key) const;
    /// Which primary has the slot, as far as `finish_move` has been told.
    [[nodiscard]] std::size_t owner_of(std::size_t slot) const { return owners_.at(slot); }

    // The steps by which a slot goes to another primary.
    void begin_move(std::size_t slot, std::size_t to) const;
    void move_keys(std::size_t slot, std::size_t to) const;
    void finish_move(std::size_t slot, std::size_t to);

    void move(std::size_t slot, std::size_t to) {
        begin_move(slot, to);
        move_keys(slot, to);
        finish_move(slot, to);
    }

private:
    std::deque<Node> nodes_;
    std::vector<std::size_t> owners_;
};

} // namespace support
