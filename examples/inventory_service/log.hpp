#pragma once

#include <exception>
#include <string_view>

namespace shop {

/// Writes a line to the standard error. An outage can fail thousands of calls a second, so only
/// the first ten lines of each second are written. Thread-safe.
void log_problem(std::string_view message, const std::exception_ptr& cause = nullptr);

} // namespace shop
