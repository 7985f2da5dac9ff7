#include "support/server.hpp"

#include <fstream>
#include <random>
#include <utility>

namespace support {

Server::Server(std::string ready_message, Signals signals)
    : ready_message_{std::move(ready_message)}, signals_{signals} {}

Server::~Server() {
    if (process_) {
        crash();
    }
}

void Server::launch(Command command, const std::vector<std::string>& more_arguments) {
    command.arguments.insert(command.arguments.end(), more_arguments.begin(), more_arguments.end());
    process_.emplace(std::move(command));
    process_->wait_for_output(ready_message_);
}

void Server::start() {
    process_->start();
    process_->wait_for_output(ready_message_);
}

SqlServer::SqlServer(std::string scheme, std::string ready_message, Signals signals)
    : Server{std::move(ready_message), signals}, scheme_{std::move(scheme)} {
    std::random_device random;
    password_ = "secret" + std::to_string(random()) + std::to_string(random());
    give_to_unprivileged_user(directory());
}

std::string SqlServer::url(std::uint16_t through_port) const {
    return scheme_ + "://" + user + ':' + password_ + "@127.0.0.1:" + std::to_string(through_port) +
           '/' + database;
}

std::string SqlServer::write_file(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = directory() / name;
    std::ofstream{path} << text;
    give_to_unprivileged_user(path);
    return path;
}

} // namespace support
