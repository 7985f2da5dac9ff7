set(libraries "")
set(missing "")
serial_router_use_boost(${serial_router_oldest_boost_for_clients}
    HEADERS beast COMPILED json program_options url)
if(missing)
    message(FATAL_ERROR "Cannot build examples/inventory_service: it needs ${missing}")
endif()

# All but `main`, so that the benchmark can serve the same API from another `Inventory`. Each heavy
# dependency has a source file of its own.
add_library(inventory_service STATIC
    api.cpp command_line.cpp database.cpp failures.cpp json.cpp log.cpp memory_inventory.cpp
    mysql_database.cpp redis_inventory.cpp service.cpp settings.cpp
    http/connection.cpp http/metrics.cpp http/server.cpp)
target_include_directories(inventory_service PUBLIC "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(inventory_service
    PUBLIC serial_router::serial_router ${libraries}
    PRIVATE
        serial_router::mysql serial_router::postgres serial_router::redis serial_router::sqlite
        serial_router_program_flags)
# Files that include the same large headers are compiled together.
set_target_properties(inventory_service PROPERTIES
    UNITY_BUILD ${SERIAL_ROUTER_UNITY} UNITY_BUILD_MODE GROUP)
set_source_files_properties(http/connection.cpp http/metrics.cpp http/server.cpp
    PROPERTIES UNITY_GROUP http)
set_source_files_properties(api.cpp failures.cpp json.cpp log.cpp service.cpp
    PROPERTIES UNITY_GROUP api)
set_source_files_properties(command_line.cpp settings.cpp PROPERTIES UNITY_GROUP settings)
set_source_files_properties(database.cpp memory_inventory.cpp PROPERTIES UNITY_GROUP store)

serial_router_add_example(NAME inventory_service SOURCES main.cpp LIBRARIES inventory_service)
