# Compiles mistakes.cpp, which must fail with each message that it names in an `expect:` comment.
execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BUILD}" --target adapter_mistakes
    OUTPUT_VARIABLE output ERROR_VARIABLE output)
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp" expected REGEX "// expect: ")
if(NOT expected)
    message(FATAL_ERROR "mistakes.cpp expects nothing")
endif()
foreach(line IN LISTS expected)
    string(REGEX REPLACE ".*// expect: " "" words "${line}")
    if(NOT output MATCHES "static assertion failed[^\n]*serial_router: [^\n]*${words}")
        message(FATAL_ERROR "${output}\nNo static_assert said: ${words}")
    endif()
endforeach()
