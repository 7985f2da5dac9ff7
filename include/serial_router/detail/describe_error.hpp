#pragma once

#include <exception>
#include <string>

namespace serial_router::detail {

[[nodiscard]] inline std::string describe(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& cause) {
        return cause.what();
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

} // namespace serial_router::detail
