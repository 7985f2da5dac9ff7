serial_router_use_folder(examples/inventory_service)

# Starts the service and talks to it. Its tests and its benchmark use this too.
add_library(inventory_client STATIC http_client.cpp instance.cpp)
target_compile_definitions(inventory_client PRIVATE
    "INVENTORY_SERVICE=\"$<TARGET_FILE:inventory_service_example>\"")
target_link_libraries(inventory_client
    PUBLIC serial_router_servers
    PRIVATE inventory_service serial_router_program_flags)
target_include_directories(inventory_client PUBLIC "${PROJECT_SOURCE_DIR}/examples")
set_target_properties(inventory_client PROPERTIES UNITY_BUILD ${SERIAL_ROUTER_UNITY})
add_dependencies(inventory_client inventory_service_example)

serial_router_add_example(NAME flash_sale SOURCES main.cpp LIBRARIES inventory_client)
serial_router_add_check(NAME flash_sale LABELS examples service COMMAND flash_sale_example)
