# A user's project. ROUTE says how it gets SerialRouter, and PROGRAM what it builds with ADAPTERS.
cmake_minimum_required(VERSION 3.25)
project(service LANGUAGES CXX)
enable_testing()

if(OWN_BOOST) # Stands for a Boost that the project brought along. It is only a version number.
    file(WRITE "${PROJECT_BINARY_DIR}/own/boost/version.hpp"
        "#define BOOST_LIB_VERSION \"${OWN_BOOST}\"\n")
    add_library(Boost::headers INTERFACE IMPORTED)
    target_include_directories(Boost::headers INTERFACE "${PROJECT_BINARY_DIR}/own")
endif()

if(ROUTE STREQUAL "find_package")
    find_package(serial_router REQUIRED COMPONENTS ${ADAPTERS})
elseif(ROUTE STREQUAL "subdirectory")
    add_subdirectory(../serial_router serial_router)
else()
    include(FetchContent)
    FetchContent_Declare(serial_router GIT_REPOSITORY "${URL}" GIT_TAG main)
    FetchContent_MakeAvailable(serial_router)
endif()

list(TRANSFORM ADAPTERS PREPEND serial_router::)
foreach(target IN ITEMS serial_router::serial_router ${ADAPTERS})
    foreach(kind IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS)
        get_target_property(flags ${target} INTERFACE_${kind})
        if(flags)
            message(FATAL_ERROR "${target} exports ${flags}")
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES SYSTEM OFF) # Show any warning in the headers.
endforeach()
if(CMAKE_CXX_FLAGS OR CMAKE_BUILD_TYPE OR TARGET minimal_example)
    message(FATAL_ERROR "SerialRouter changed this project's build")
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)
link_libraries(serial_router::serial_router ${ADAPTERS})

if(PROGRAM STREQUAL "on_sqlite")
    add_executable(service on_sqlite.cpp second_unit.cpp)
elseif(PROGRAM STREQUAL "on_redis")
    add_executable(service on_redis.cpp second_unit.cpp)
    target_compile_definitions(service PRIVATE WITH_REDIS)
else()
    # Each library has a private copy of every inline function and variable.
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
    set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
    add_library(owner SHARED owner.cpp)
    add_library(borrower SHARED borrower.cpp)
    target_link_libraries(owner PRIVATE borrower)
    add_executable(service shared_libraries.cpp)
    target_link_libraries(service PRIVATE owner)
endif()
