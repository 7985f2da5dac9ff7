serial_router_add_test(NAME chaos LABELS chaos
    SOURCES crew.cpp faults.cpp faults_test.cpp judge.cpp one_row_test.cpp schedule.cpp
    LIBRARIES serial_router_servers)

# The test finds this program beside itself.
add_executable(chaos_worker mysql_ledger.cpp worker.cpp)
target_link_libraries(chaos_worker PRIVATE
    serial_router::mysql serial_router::postgres serial_router::redis serial_router_program_flags)
target_include_directories(chaos_worker PRIVATE "${PROJECT_SOURCE_DIR}/tests")
set_target_properties(chaos_worker PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:chaos_test>")
add_dependencies(chaos_test chaos_worker)
