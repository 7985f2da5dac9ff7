set(script "${CMAKE_CURRENT_SOURCE_DIR}/check_samples.cmake")
serial_router_add_check(NAME doc_samples
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${script}")

# A project with one true sample, one that has drifted, and one from a file that nothing compiles.
set(drifted "${CMAKE_CURRENT_BINARY_DIR}/drifted")
file(WRITE "${drifted}/examples/shop.cpp" "int main() {\n    return stock[0];\n}\n")
file(WRITE "${drifted}/tests/unused.hpp" "int unused;\n")
file(WRITE "${drifted}/README.md" "```cpp\nreturn stock[0];\n```\n\n```cpp\nreturn stock[1];\n```\n")
file(WRITE "${drifted}/docs/page.md" "```cpp\nint unused;\n```\n")
serial_router_add_check(NAME doc_samples_can_fail
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${drifted}" -P "${script}")
set_tests_properties(doc_samples_can_fail PROPERTIES PASS_REGULAR_EXPRESSION "2 of 3 samples")
