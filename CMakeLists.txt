cmake_minimum_required(VERSION 3.25)
project(serial_router
    VERSION 0.1.0
    DESCRIPTION "Keeps a database and its cache consistent"
    LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
    set(default_folders AUTO)
else()
    set(default_folders OFF)
endif()
set(folders_help "ON, OFF, a list of folders, or AUTO for those whose adapters can be built")
set(SERIAL_ROUTER_TESTS ${default_folders} CACHE STRING "Tests to build: ${folders_help}")
set(SERIAL_ROUTER_EXAMPLES ${default_folders} CACHE STRING "Examples to build: ${folders_help}")
set(SERIAL_ROUTER_BENCHMARKS OFF CACHE STRING "Benchmarks to build: ${folders_help}")
option(SERIAL_ROUTER_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(SERIAL_ROUTER_DOWNLOAD "Download Boost and Catch2 if they are not installed"
    ${PROJECT_IS_TOP_LEVEL})

include(.cmake/targets.cmake)
include(.cmake/folders.cmake)
include(.cmake/dependencies.cmake)

serial_router_provide_boost()
foreach(name IN ITEMS serial_router ${serial_router_adapters})
    serial_router_define_target(${name} "${PROJECT_SOURCE_DIR}/include")
endforeach()

if(SERIAL_ROUTER_INSTALL)
    include(.cmake/install.cmake)
endif()

if(SERIAL_ROUTER_TESTS OR SERIAL_ROUTER_EXAMPLES OR SERIAL_ROUTER_BENCHMARKS)
    include(.cmake/programs.cmake)
    enable_testing()
    add_subdirectory(tests/support EXCLUDE_FROM_ALL)
    add_subdirectory(examples)
    add_subdirectory(benchmarks)
    add_subdirectory(tests)
endif()
