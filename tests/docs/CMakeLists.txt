# A project with one true sample, one that has drifted and one from a file that nothing compiles;
# with a good link, two bad ones and an unknown metric; and with an include that points upwards.
set(drifted "${CMAKE_CURRENT_BINARY_DIR}/drifted")
file(WRITE "${drifted}/examples/shop.cpp" "int main() {\n    return stock[0];\n}\n")
file(WRITE "${drifted}/tests/unused.hpp" "int unused;\n")
file(WRITE "${drifted}/README.md" "```cpp\nreturn stock[0];\n```\n\n```cpp\nreturn stock[1];\n```\n")
file(WRITE "${drifted}/docs/page.md" "```cpp\nint unused;\n```\n")
file(WRITE "${drifted}/docs/operating.md"
    "# A `hot` key\n[a](#a-hot-key) [b](page.md#gone) [c](gone.md) `serial_router_gone_total`\n")
file(WRITE "${drifted}/include/serial_router/detail/metrics.hpp"
    "#include <serial_router/adapters/redis.hpp>\n")

# Runs check_<name>.cmake on this project, and on that one, where it must say `complaint`.
function(add_doc_check name complaint)
    set(script "${CMAKE_CURRENT_SOURCE_DIR}/check_${name}.cmake")
    serial_router_add_check(NAME doc_${name}
        COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${script}")
    serial_router_add_check(NAME doc_${name}_can_fail
        COMMAND "${CMAKE_COMMAND}" "-DROOT=${drifted}" -P "${script}")
    set_tests_properties(doc_${name}_can_fail PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
endfunction()

add_doc_check(samples "2 of 3 samples")
add_doc_check(references " 3 references lead nowhere")
add_doc_check(includes "metrics.hpp must not")
