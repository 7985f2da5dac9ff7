# needs: wrk libhiredis-dev
serial_router_use_folder(examples/flash_sale)

find_library(SERIAL_ROUTER_HIREDIS_LIBRARY hiredis REQUIRED)
serial_router_add_benchmark(NAME http PROVIDES http_service SOURCES main.cpp baseline.cpp
    LIBRARIES inventory_client inventory_service "${SERIAL_ROUTER_HIREDIS_LIBRARY}")
target_compile_definitions(http_benchmark PRIVATE
    "WRK_SCRIPT=\"${CMAKE_CURRENT_SOURCE_DIR}/load.lua\"")
