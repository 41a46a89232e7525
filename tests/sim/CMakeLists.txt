add_library(simulation STATIC disk.c machine.c network.c oracle.c reuse.c scenario.c site.c world.c
                              ../unit/synthetic_module.c)
target_link_libraries(simulation PUBLIC covfarm_finish covfarm_worker_core)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE simulation)
add_test(NAME ${variant}/sim/seeds COMMAND simulate --seeds 500)

add_executable(test_cases test_cases.c)
target_link_libraries(test_cases PRIVATE simulation)
add_test(NAME ${variant}/sim/cases COMMAND test_cases)
set_tests_properties(${variant}/sim/seeds ${variant}/sim/cases PROPERTIES TIMEOUT 300)
