#include "inventory_service/log.hpp"

#include <chrono>
#include <iostream>
#include <mutex>
#include <string>

namespace shop {
namespace {

bool may_log() {
    constexpr int lines_per_second = 10;
    static std::mutex mutex;
    static std::chrono::steady_clock::time_point second_ends;
    static int lines = 0;

    const std::scoped_lock lock{mutex};
    if (const auto now = std::chrono::steady_clock::now(); now >= second_ends) {
        second_ends = now + std::chrono::seconds{1};
        lines = 0;
    }
    return ++lines <= lines_per_second;
}

} // namespace

void log_problem(std::string_view message, const std::exception_ptr& cause) {
    if (!may_log()) {
        return;
    }
    std::string line{message};
    try {
        if (cause) {
            std::rethrow_exception(cause);
        }
    } catch (const std::exception& error) {
        line.append(": ").append(error.what());
    } catch (...) {
        line.append(": an unknown exception");
    }
    std::cerr << line + '\n';
}

} // namespace shop
