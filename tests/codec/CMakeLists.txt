# sanitizers: address
serial_router_add_test(NAME codec LABELS codec
    SOURCES codec_test.cpp hostile_bytes_test.cpp key_codec_test.cpp)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_executable(decoder_fuzzer EXCLUDE_FROM_ALL decoder_fuzzer.cpp)
    target_link_libraries(decoder_fuzzer PRIVATE serial_router::serial_router)
    set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(decoder_fuzzer PRIVATE ${sanitize})
    target_link_options(decoder_fuzzer PRIVATE ${sanitize})
endif()
