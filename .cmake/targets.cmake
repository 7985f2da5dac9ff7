# Defines the serial_router:: targets. The source tree and the installed package both use this file,
# so an installation holds nothing compiled and works with whichever Boost its user has.

set(serial_router_adapters sqlite postgres mysql redis)
set(serial_router_oldest_boost 1.81)
set(serial_router_oldest_boost_for_clients 1.91) # Boost.MySQL and Boost.Redis

# A Boost added with add_subdirectory or FetchContent has a target for each library. An installed
# one has Boost::headers, and targets only for the compiled libraries.
set(serial_router_core_boost_libraries
    algorithm asio container container_hash crc describe dynamic_bitset endian intrusive lockfree mp11
    smart_ptr system unordered)

# Sets `version` to that of the Boost in use, or to nothing. The enclosing project's is preferred.
macro(serial_router_find_boost version minimum)
    if(NOT TARGET Boost::headers AND NOT TARGET Boost::config)
        find_package(Boost ${minimum} QUIET CONFIG)
    endif()
    serial_router_read_boost_version(${version})
endmacro()

function(serial_router_read_boost_version version)
    set(${version} "" PARENT_SCOPE)
    foreach(target IN ITEMS Boost::config Boost::headers)
        if(NOT TARGET ${target})
            continue()
        endif()
        get_target_property(directories ${target} INTERFACE_INCLUDE_DIRECTORIES)
        list(TRANSFORM directories REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")
        foreach(directory IN LISTS directories)
            if(EXISTS "${directory}/boost/version.hpp")
                file(STRINGS "${directory}/boost/version.hpp" line
                    REGEX "^#define BOOST_LIB_VERSION")
                string(REGEX REPLACE ".*\"([0-9]+)_([0-9]+).*" "\\1.\\2" found "${line}")
                set(${version} ${found} PARENT_SCOPE)
                return()
            endif()
        endforeach()
    endforeach()
endfunction()

# The serial_router_use_* macros append to the caller's lists `libraries` and `missing`.
macro(serial_router_use_package package minimum target description)
    if(NOT TARGET ${target})
        find_package(${package} ${minimum} QUIET)
    endif()
    # Some find modules define their target even when the version is too old.
    if(TARGET ${target} AND (${package}_FOUND OR NOT DEFINED ${package}_FOUND))
        list(APPEND libraries ${target})
    else()
        list(APPEND missing "${description} ${minimum} or later")
    endif()
endmacro()

macro(serial_router_use_boost minimum)
    cmake_parse_arguments(boost "" "" "HEADERS;COMPILED" ${ARGN})
    serial_router_read_boost_version(boost_version)
    set(boost_is_installed TRUE)
    if(TARGET Boost::config)
        get_target_property(boost_is_installed Boost::config IMPORTED)
    endif()
    if(NOT boost_version)
        list(APPEND missing "Boost ${minimum} or later")
    elseif(boost_version VERSION_LESS ${minimum})
        list(APPEND missing "Boost ${minimum} or later (found ${boost_version})")
    else()
        if(boost_is_installed)
            set(boost_HEADERS headers)
        endif()
        foreach(library IN LISTS boost_HEADERS boost_COMPILED)
            if(boost_is_installed AND NOT TARGET Boost::${library})
                find_package(Boost ${boost_version} QUIET CONFIG COMPONENTS ${library})
            endif()
            if(TARGET Boost::${library})
                list(APPEND libraries Boost::${library})
            else()
                list(APPEND missing "the Boost library ${library}")
            endif()
        endforeach()
    endif()
endmacro()

# Boost.Redis has one source file, which a program must compile exactly once.
function(serial_router_add_boost_redis)
    set(source "${CMAKE_BINARY_DIR}/serial_router_boost_redis.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <boost/redis/src.hpp>\n")
    add_library(serial_router_boost_redis STATIC EXCLUDE_FROM_ALL "${source}")
    target_link_libraries(serial_router_boost_redis PRIVATE ${ARGN})
    set_target_properties(serial_router_boost_redis PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# Defines serial_router::<name>. If dependencies are missing, its property SERIAL_ROUTER_PROBLEM says
# which.
function(serial_router_define_target name include_directory)
    if(TARGET serial_router::${name})
        return()
    endif()
    set(libraries serial_router::serial_router)
    set(missing "")
    if(name STREQUAL "serial_router")
        find_package(Threads REQUIRED)
        set(libraries Threads::Threads)
        serial_router_use_boost(${serial_router_oldest_boost}
            HEADERS ${serial_router_core_boost_libraries})
    elseif(name STREQUAL "sqlite")
        serial_router_use_package(SQLite3 3.37 SQLite::SQLite3 "SQLite")
    elseif(name STREQUAL "postgres")
        serial_router_use_package(PostgreSQL 14 PostgreSQL::PostgreSQL "libpq")
    elseif(name STREQUAL "mysql")
        serial_router_use_boost(${serial_router_oldest_boost_for_clients}
            HEADERS mysql COMPILED charconv url)
        serial_router_use_package(OpenSSL 1.1.1 OpenSSL::SSL "OpenSSL")
    elseif(name STREQUAL "redis")
        serial_router_use_boost(${serial_router_oldest_boost_for_clients}
            HEADERS redis COMPILED url)
        serial_router_use_package(OpenSSL 1.1.1 OpenSSL::SSL "OpenSSL")
        option(SERIAL_ROUTER_COMPILE_BOOST_REDIS
            "Compile boost/redis/src.hpp; turn off if your program already does" ON)
        if(SERIAL_ROUTER_COMPILE_BOOST_REDIS AND NOT missing)
            serial_router_add_boost_redis(${libraries})
            list(PREPEND libraries serial_router_boost_redis)
        endif()
    endif()

    set(problem "")
    if(missing)
        # Only a project that links this target should fail. CMake then reports that it cannot find
        # a target of this name, which is the message.
        list(JOIN missing " and " missing)
        set(problem "serial_router::${name} needs ${missing}")
        set(libraries "${problem}")
    endif()

    add_library(serial_router::${name} INTERFACE IMPORTED GLOBAL)
    set_target_properties(serial_router::${name} PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${include_directory}"
        INTERFACE_COMPILE_FEATURES cxx_std_20
        INTERFACE_LINK_LIBRARIES "${libraries}"
        SERIAL_ROUTER_PROBLEM "${problem}")
endfunction()
