# The functions with which the folders of tests/, examples/ and benchmarks/ add their programs.

option(SERIAL_ROUTER_UNITY "Compile each test program as one translation unit" ON)

set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of tests, examples and benchmarks")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

serial_router_read_boost_version(boost_version)
message(STATUS "Using Boost ${boost_version}")

# Users see our headers as system headers. Our own programs must see their warnings.
foreach(name IN ITEMS serial_router ${serial_router_adapters})
    set_target_properties(serial_router::${name} PROPERTIES SYSTEM OFF)
endforeach()

add_library(serial_router_program_flags INTERFACE)
target_compile_options(serial_router_program_flags INTERFACE
    $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-Wall -Wextra -Wpedantic -Wconversion>
    # g++ 12 gives these falsely, for std::string and for Asio's coroutine frames and fences.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-mismatched-new-delete -Wno-tsan>
    # It takes each source file of a unity build for a header.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# conda-forge's Boost libraries need the newer libstdc++ that lies beside them. A program finds it
# at run time through its rpath, but the linker sees only the compiler's.
if(Boost_DIR AND EXISTS "${Boost_DIR}/../../libstdc++.so.6")
    target_link_options(serial_router_program_flags INTERFACE LINKER:--allow-shlib-undefined)
endif()

# Adds the target <NAME>_<kind>, built as bin/<kind>s/<NAME>, from the caller's parsed arguments.
function(serial_router_add_program kind)
    if(NOT arg_NAME OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "serial_router_add_${kind} needs NAME and SOURCES, and does not know "
            "'${arg_UNPARSED_ARGUMENTS}'")
    endif()
    set(target ${arg_NAME}_${kind})
    add_executable(${target} ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE
        ${arg_LIBRARIES} serial_router::serial_router serial_router_program_flags)
    target_include_directories(${target} PRIVATE
        "${PROJECT_SOURCE_DIR}/${kind}s"
        "${PROJECT_SOURCE_DIR}/benchmarks"
        "${PROJECT_SOURCE_DIR}/examples"
        "${PROJECT_SOURCE_DIR}/tests")
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${arg_NAME}
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/${kind}s")
endfunction()

# Registers a command with CTest, under LABELS and the name of the current folder.
function(serial_router_add_check)
    cmake_parse_arguments(PARSE_ARGV 0 check "" "NAME" "LABELS;COMMAND")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    add_test(NAME ${check_NAME} COMMAND ${check_COMMAND})
    list(APPEND check_LABELS ${folder})
    set_tests_properties(${check_NAME} PROPERTIES LABELS "${check_LABELS}" TIMEOUT 900)
endfunction()

# A Catch2 program, which is one CTest test.
function(serial_router_add_test)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME" "LABELS;SOURCES;LIBRARIES")
    serial_router_provide_catch2()
    list(APPEND arg_LIBRARIES Catch2::Catch2WithMain)
    serial_router_add_program(test)
    set_target_properties(${arg_NAME}_test PROPERTIES
        UNITY_BUILD ${SERIAL_ROUTER_UNITY}
        UNITY_BUILD_BATCH_SIZE 0)
    serial_router_add_check(NAME ${arg_NAME} LABELS ${arg_LABELS} COMMAND ${arg_NAME}_test)
endfunction()

# With TEST, CTest runs the example with the arguments that follow, under the label `examples`.
function(serial_router_add_example)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME" "SOURCES;LIBRARIES;TEST")
    serial_router_add_program(example)
    if(DEFINED arg_TEST OR "TEST" IN_LIST arg_KEYWORDS_MISSING_VALUES)
        serial_router_add_check(NAME ${arg_NAME}_example LABELS examples ${arg_NAME}
            COMMAND ${arg_NAME}_example ${arg_TEST})
    endif()
endfunction()

# PROVIDES lists the benchmarks that the program runs when given their name. benchmarks/run reads it.
function(serial_router_add_benchmark)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME" "PROVIDES;SOURCES;LIBRARIES")
    serial_router_add_program(benchmark)
    foreach(benchmark IN LISTS arg_PROVIDES)
        file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/benchmarks/${benchmark}.program"
            CONTENT "$<TARGET_FILE:${arg_NAME}_benchmark>")
    endforeach()
endfunction()
