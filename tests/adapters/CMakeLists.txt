# sanitizers: address thread
serial_router_add_test(NAME adapters LABELS core
    SOURCES awaitable.cpp basic_store.cpp unusual_types.cpp)

add_library(adapter_mistakes OBJECT EXCLUDE_FROM_ALL mistakes.cpp)
target_link_libraries(adapter_mistakes PRIVATE serial_router::serial_router)
target_compile_options(adapter_mistakes PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-ferror-limit=0>)
set_target_properties(adapter_mistakes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
serial_router_add_check(NAME adapter_mistakes LABELS core
    COMMAND "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/check_mistakes.cmake")
