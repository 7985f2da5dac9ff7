#include "flash_sale/instance.hpp"

#include <sstream>
#include <stdexcept>
#include <utility>

namespace shop {
namespace {

constexpr std::string_view announcement = "Listening on";

std::vector<std::string> with_port(std::vector<std::string> arguments, std::uint16_t port) {
    arguments.push_back("--port=" + std::to_string(port));
    return arguments;
}

} // namespace

std::string service_program() {
    return INVENTORY_SERVICE;
}

Instance::Instance(std::vector<std::string> arguments, std::string program)
    : process_{
          {.program = std::move(program), .arguments = with_port(std::move(arguments), port())}} {
    process_.wait_for_output(announcement);
}

void Instance::start() {
    process_.start();
    process_.wait_for_output(announcement);
}

double Instance::metric(std::string_view name) const {
    std::istringstream page{client().get("/metrics").body};
    for (std::string line; std::getline(page, line);) {
        if (line.starts_with(name)) {
            return std::stod(line.substr(line.rfind(' ')));
        }
    }
    throw std::runtime_error{"/metrics has no " + std::string{name}};
}

} // namespace shop
