# Finds Boost and Catch2 where they are installed, and otherwise downloads pinned releases.

function(serial_router_download name description url sha256)
    if(NOT SERIAL_ROUTER_DOWNLOAD)
        message(FATAL_ERROR "serial_router needs ${description}. Install it, point ${name}_ROOT at "
            "it, or allow a download with -DSERIAL_ROUTER_DOWNLOAD=ON.")
    endif()
    message(STATUS "${description} is not installed: downloading ${url}")
    include(FetchContent)
    # CMake 3.25 takes SYSTEM for part of the hash if it comes last.
    FetchContent_Declare(${name} SYSTEM URL "${url}" URL_HASH SHA256=${sha256})
    set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
    FetchContent_MakeAvailable(${name})
    string(TOLOWER ${name} lower_name)
    if(EXISTS "${${lower_name}_SOURCE_DIR}/CMakeLists.txt")
        # Build only what something links, and install none of it.
        set_property(DIRECTORY "${${lower_name}_SOURCE_DIR}" PROPERTY EXCLUDE_FROM_ALL ON)
    endif()
endfunction()

function(serial_router_provide_boost)
    serial_router_boost_for_folders(minimum)
    serial_router_find_boost(version ${minimum})
    if(version)
        return()
    endif()
    list(APPEND BOOST_INCLUDE_LIBRARIES ${serial_router_core_boost_libraries}
        beast json program_options url)
    find_package(OpenSSL QUIET)
    if(OpenSSL_FOUND)
        list(APPEND BOOST_INCLUDE_LIBRARIES charconv mysql redis)
    endif()
    serial_router_download(Boost "Boost ${minimum} or later"
        https://github.com/boostorg/boost/releases/download/boost-1.91.0-1/boost-1.91.0-1-cmake.tar.xz
        cc5dc5006ecbdf0051f90979be31b4eee5987d9ae14ae9fb9c03cfa43fa3cdad)
endfunction()

function(serial_router_provide_catch2)
    if(NOT TARGET Catch2::Catch2WithMain)
        find_package(Catch2 3 QUIET CONFIG)
    endif()
    if(NOT TARGET Catch2::Catch2WithMain)
        serial_router_download(Catch2 "Catch2 3"
            https://github.com/catchorg/Catch2/archive/refs/tags/v3.5.4.tar.gz
            b7754b711242c167d8f60b890695347f90a1ebc95949a045385114165d606dbb)
    endif()
endfunction()
