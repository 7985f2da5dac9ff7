#include "support/redis_topologies.hpp"

#include <fstream>
#include <sstream>

namespace support {
namespace {

std::vector<std::string> node_arguments(const Port& bus, const std::vector<std::string>& more) {
    std::vector<std::string> all{"--cluster-enabled", "yes", "--cluster-port",
                                 std::to_string(bus.number())};
    all.insert(all.end(), {"--cluster-require-full-coverage", "no"});
    all.insert(all.end(), {"--cluster-node-timeout", "600000"});
    all.insert(all.end(), {"--repl-diskless-sync-delay", "0"});
    all.insert(all.end(), more.begin(), more.end());
    return all;
}

} // namespace

RedisSentinel::RedisSentinel(const RedisServer& primary, const std::string& configuration)
    : Server{"+monitor master", {}} {
    const std::filesystem::path file = directory() / "sentinel.conf";
    std::ofstream{file} << "bind 127.0.0.1\nport " << port() << "\ndir " << directory()
                        << "\nsentinel monitor shop 127.0.0.1 " << primary.port() << " 1\n"
                        << configuration << '\n';
    launch({.program = redis_program(), .arguments = {file, "--sentinel"}}, {});
    process().wait_for_output("+slave slave");
}

RedisCluster::Node::Node(const std::vector<std::string>& arguments)
    : RedisServer(node_arguments(*this, arguments)), id_(cli({"CLUSTER", "MYID"})) {}

void RedisCluster::Node::meet(const Node& other) const {
    cli({"CLUSTER", "MEET", "127.0.0.1", std::to_string(other.port()),
         std::to_string(other.number())});
}

RedisCluster::RedisCluster(std::size_t replicas, const std::vector<std::string>& arguments) {
    constexpr std::size_t slots = 16'384;
    for (std::size_t index = 0; index < primaries + replicas; ++index) {
        const Node& node = nodes_.emplace_back(arguments);
        node.cli({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(index + 1)});
        if (index < primaries) {
            const std::size_t first = owners_.size();
            owners_.resize(slots * (index + 1) / primaries, index);
            node.cli({"CLUSTER", "ADDSLOTSRANGE", std::to_string(first),
                      std::to_string(owners_.size() - 1)});
        }
        for (std::size_t earlier = 0; earlier < index; ++earlier) {
            node.meet(nodes_[earlier]);
        }
    }
    for (const Node& node : nodes_) {
        node.await({"CLUSTER", "INFO"}, "cluster_slots_ok:" + std::to_string(slots));
    }
    for (std::size_t index = 0; index < replicas; ++index) {
        const Node& replica = nodes_[primaries + index];
        replica.cli({"CLUSTER", "REPLICATE", nodes_[index].id()});
        replica.await({"INFO"}, "master_link_status:up");
        for (const Node& node : nodes_) {
            node.await({"CLUSTER", "NODES"}, "slave " + nodes_[index].id());
        }
    }
    for (const Node& node : nodes_) {
        node.await({"CLUSTER", "INFO"}, "cluster_state:ok");
    }
}

std::string RedisCluster::url() const {
    std::string url = "redis+cluster://";
    for (const Node& node : nodes_) {
        url += "127.0.0.1:" + std::to_string(node.port()) + ',';
    }
    url.pop_back();
    return url;
}

std::size_t RedisCluster::slot_of(const std::string& key) const {
    return std::stoul(nodes_.back().cli({"CLUSTER", "KEYSLOT", key}));
}

void RedisCluster::begin_move(std::size_t slot, std::size_t to) const {
    const Node& source = nodes_[owner_of(slot)];
    nodes_[to].cli({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", source.id()});
    source.cli({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", nodes_[to].id()});
}

void RedisCluster::move_keys(std::size_t slot, std::size_t to) const {
    const Node& source = nodes_[owner_of(slot)];
    std::istringstream keys{source.cli({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), "1000"})};
    for (std::string key; std::getline(keys, key);) {
        source.cli({"MIGRATE", "127.0.0.1", std::to_string(nodes_[to].port()), key, "0", "60000"});
    }
}

void RedisCluster::finish_move(std::size_t slot, std::size_t to) {
    // The new owner tells the other nodes.
    for (const std::size_t index : {to, owner_of(slot)}) {
        nodes_[index].cli({"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", nodes_[to].id()});
    }
    owners_[slot] = to;
}

} // namespace support
