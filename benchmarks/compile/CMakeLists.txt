serial_router_add_benchmark(NAME compile PROVIDES compile_time SOURCES main.cpp
    LIBRARIES serial_router_servers)
target_compile_definitions(compile_benchmark PRIVATE
    COMPILER="${CMAKE_CXX_COMPILER}"
    SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples/"
    "INCLUDE_PATH=\"$<JOIN:$<TARGET_PROPERTY:INCLUDE_DIRECTORIES>,:>\"")
