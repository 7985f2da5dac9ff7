# A user's project. ROUTE says how it gets SerialRouter, and ADAPTERS which it links.
cmake_minimum_required(VERSION 3.25)
project(service LANGUAGES CXX)
enable_testing()

if(FAKE_BOOST) # Stands for a Boost that the project brought along. It is only a version number.
    file(WRITE "${PROJECT_BINARY_DIR}/own/boost/version.hpp"
        "#define BOOST_LIB_VERSION \"${FAKE_BOOST}\"\n")
    add_library(Boost::headers INTERFACE IMPORTED)
    target_include_directories(Boost::headers INTERFACE "${PROJECT_BINARY_DIR}/own")
elseif(BOOST_SOURCE)
    add_subdirectory("${BOOST_SOURCE}" boost EXCLUDE_FROM_ALL SYSTEM)
elseif(FIND_BOOST_FIRST)
    find_package(Boost REQUIRED CONFIG)
endif()

if(ROUTE STREQUAL "find_package")
    find_package(serial_router ${WANTED_VERSION} REQUIRED COMPONENTS ${ADAPTERS})
elseif(ROUTE STREQUAL "subdirectory")
    add_subdirectory(../serial_router serial_router)
else()
    include(FetchContent)
    cmake_path(SET source NORMALIZE "${PROJECT_SOURCE_DIR}/../serial_router")
    FetchContent_Declare(serial_router GIT_REPOSITORY "${URL}" GIT_TAG main SOURCE_DIR "${source}")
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
if(CMAKE_CXX_FLAGS OR CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD OR TARGET minimal_example)
    message(FATAL_ERROR "SerialRouter changed this project's build")
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Each shared library then has a private copy of every inline function and variable.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(main OBJECT main.cpp)
add_library(shop OBJECT shop.cpp)
add_library(borrower OBJECT borrower.cpp)
target_link_libraries(shop PUBLIC serial_router::serial_router ${ADAPTERS})
target_link_libraries(borrower PUBLIC serial_router::serial_router ${ADAPTERS})
# The borrower names no standard, and must get C++20 from our target.
set_target_properties(shop PROPERTIES CXX_STANDARD 23)

# The same two units, in one program and in two shared libraries.
add_executable(two_units)
target_link_libraries(two_units PRIVATE main shop borrower)

add_library(borrower_library SHARED)
add_library(shop_library SHARED)
add_executable(two_libraries)
target_link_libraries(borrower_library PRIVATE borrower)
target_link_libraries(shop_library PRIVATE shop borrower_library)
target_link_libraries(two_libraries PRIVATE main shop_library)
