serial_router_add_test(NAME simulation
    SOURCES caller.cpp guards.cpp node.cpp oracle.cpp reads.cpp saboteur.cpp scenario.cpp
            simulation_test.cpp simulator.cpp store_link.cpp workload.cpp world.cpp writes.cpp)

# Ten thousand seeds take longer unoptimised than optimising does.
target_compile_options(simulation_test PRIVATE -O1)
